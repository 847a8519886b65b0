"""Checking a hand calculation, and saying where it went wrong."""

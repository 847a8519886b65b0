"""Figures. Matplotlib is slow to import, so the modules here load only when one is drawn."""

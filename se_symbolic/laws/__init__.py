"""Priors, spectra and channels, with their Bayes-optimal functions."""

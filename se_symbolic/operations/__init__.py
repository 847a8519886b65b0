"""The public functions, grouped by what they need, so that a command loads no more."""

"""Results as text, LaTeX, JSON, CSV and plots. A module registers how its results are shown."""

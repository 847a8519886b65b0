"""Text and LaTeX, read and written."""

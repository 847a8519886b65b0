"""Questions about a model: claims, fixed points, thresholds, tuning and sweeps."""

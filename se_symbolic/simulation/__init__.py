"""The real iterations on matrices, measured and set beside the prediction."""

"""Products of matrices, dense or sparse, and passes over them."""

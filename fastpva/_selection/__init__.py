"""From a covariance matrix to a subset of its variables."""

"""The estimators of a pair's correlation."""

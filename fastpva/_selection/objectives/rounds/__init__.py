"""The one greedy search on the trace. It works in rounds, whatever holds the covariance."""

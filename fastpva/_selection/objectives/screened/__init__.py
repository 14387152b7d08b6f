"""Discounted greedy steps that write out the residuals of the leading columns alone.

Most of every column's gain is kept exactly. The rest would need the column's residual, so it is
bounded, and worked out only for the columns whose bound could still win; see `_kernels.screening`.
The picks are those that writing out every residual would give.
"""

"""Ridge regressions, their errors in left-out rows, and links."""

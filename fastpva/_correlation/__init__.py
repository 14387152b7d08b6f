"""From a column set to a correlation matrix, and the repair of indefinite ones."""

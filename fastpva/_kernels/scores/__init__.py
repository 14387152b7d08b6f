"""From a column's values to its levels and scores."""

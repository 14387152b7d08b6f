"""What each column is for: an item, an id, a total or bookkeeping."""

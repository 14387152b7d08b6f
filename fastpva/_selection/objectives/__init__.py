"""What a search minimises. Each criterion is the file of that name, with an `objective` in it."""

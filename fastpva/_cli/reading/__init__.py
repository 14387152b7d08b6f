"""A file as someone saved it becomes a table of numbers, with an account of how it was read."""

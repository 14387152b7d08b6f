"""The steps of greedy, swap and exact search."""

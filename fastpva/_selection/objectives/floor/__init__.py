"""Picks from which every column is predicted well enough."""

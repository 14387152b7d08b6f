"""Reads chunks as parts of one table, and runs passes over them."""

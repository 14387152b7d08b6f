"""Codes for a gap that nobody declared."""

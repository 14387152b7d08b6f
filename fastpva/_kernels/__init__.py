"""Compiled code. Arrays and scalars go in and output arrays are filled; nothing else."""

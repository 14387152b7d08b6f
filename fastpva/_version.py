"""The release, which saved files and reports record."""

__version__ = "0.3.0"

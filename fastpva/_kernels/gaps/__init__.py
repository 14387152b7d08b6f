"""The steps of the factor model for gaps, whose formulas are in `_gaps/factors.py`."""

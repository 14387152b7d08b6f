"""From a file to a table, with an account of every decision.

formats/ -> Sheet -> columns.py -> Dataset. `reader.py` repeats that until no doubt is left.
"""

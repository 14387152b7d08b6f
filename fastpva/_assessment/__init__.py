"""How far a selection can be trusted: across methods, on new rows, and across samples."""

"""Files that are read for something other than a table of answers."""

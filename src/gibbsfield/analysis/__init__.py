"""A user's data file, its tables and its plot."""

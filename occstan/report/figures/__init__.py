"""A tidy frame in, a figure out. No statistics are computed here."""

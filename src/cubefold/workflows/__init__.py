"""Whole jobs. Each command is one call to a function here."""

"""Fetching, building and running other programs."""

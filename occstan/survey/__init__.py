"""The checked survey, and the readers that make one from files."""

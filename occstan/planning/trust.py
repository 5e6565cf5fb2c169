"""The communities and kinds of species on which each model's risks are measured."""

COMMUNITIES = ("fitted", "outliers")
SUBSETS = ("detected", "never", "1-2", "3-9", "10+", "harmed", "contrary", "mean")

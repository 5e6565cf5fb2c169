"""Formulas, priors, pooling and sufficient statistics."""

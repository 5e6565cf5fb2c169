"""What is fitted: terms, submodels, pooling, priors and contrasts, and their likelihood."""

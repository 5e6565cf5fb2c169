  // Needs `coefficients`. Sets `logits`, and `may_overflow` if exp of one of them might.
  int may_overflow = dot_self(rows_dot_self(coefficients)) > overflow_bound;
  matrix[K, C + V] logits = coefficients * covariates;  // logit(psi) by class, logit(p) by slot

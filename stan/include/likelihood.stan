  // Needs `coefficients`. Adds the likelihood, in whichever form is quicker and cannot overflow.
  //
  // Every matrix must stay a struct of arrays, which `max` or a function of our own would undo.
  // So a high power of the species' lengths stands in for the longest.
  if (N && dot_self(square(square(rows_dot_self(coefficients)))) < product_bound) {
    matrix[K, P - P_psi] alpha = coefficients[ : , P_psi + 1 : P];
    matrix[K, N] odds = exp(coefficients[ : , 1 : P_psi] * x);
    matrix[K, Q] q = exp(alpha * w[1]) + 1;
    for (j in 2 : J) {
      q = fma(q, exp(alpha * w[j]), q);
    }
    #include include/by_unit.stan
  } else {
    int may_overflow = sum(square(coefficients)) > overflow_bound;
    matrix[K, C + V] logits = coefficients * covariates;
    #include include/by_class.stan
  }

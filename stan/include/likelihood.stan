  // The likelihood of `coefficients`, with the occupancy states z summed out. With eta and nu the
  // logits of occupancy and detection, softplus(a) = log(1 + exp(a)), and L the sum of
  // softplus(nu) over its visits, a site adds
  //   if detected:  eta - softplus(eta) + sum(y .* nu) - L
  //   if not:       softplus(eta - L) - softplus(eta)
  //
  // Eigen vectorises exp and log but not log1p_exp, which is kept for when exp could overflow.
  // Every matrix must stay a struct of arrays, which calling a function of our own would undo:
  // check with `stanc --O1 --debug-mem-patterns`.
  matrix[K, C] eta = coefficients[ : , 1 : B] * X;
  matrix[K, V] nu = coefficients[ : , B + 1 : P] * W;
  int may_overflow = dot_self(rows_dot_self(coefficients)) > overflow_bound;

  matrix[K, V] missed;
  if (may_overflow) {
    missed = visits .* log1p_exp(nu);
  } else {
    missed = visits .* log(exp(nu) + 1);
  }
  matrix[K, C] L = missed[ : , 1 : C];
  int done = C;
  for (r in 2 : R) {
    L[ : , 1 : rounds[r]] += missed[ : , done + 1 : done + rounds[r]];
    done += rounds[r];
  }

  target += sum(linear .* coefficients) - sum(detected .* L);
  if (may_overflow) {
    target += sum(undetected .* log1p_exp(eta - L)) - sum(sites .* log1p_exp(eta));
  } else {
    target += sum(undetected .* log(exp(eta - L) + 1)) - sum(sites .* log(exp(eta) + 1));
  }

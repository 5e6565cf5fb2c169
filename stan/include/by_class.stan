    // Needs `logits`, `may_overflow` and `coefficients`. Adds the likelihood, with z summed out.
    //
    // A unit's likelihood is psi * prod(p^y * (1 - p)^(1 - y)), plus 1 - psi if no y is 1. With
    // eta = logit(psi), nu = logit(p), softplus(a) = log(1 + exp(a)) and L the sum of softplus(nu)
    // over its visits, log(psi) is eta - softplus(eta) and log(1 - p) is -softplus(nu). So it adds
    //   if detected:  eta - softplus(eta) + sum(y .* nu) - L
    //   if not:       softplus(eta - L) - softplus(eta)
    // Units that are alike share these, and all but softplus(eta - L) are counted beforehand.
    //
    // Eigen vectorises exp and log but not log1p_exp, which is kept for when exp could overflow.
    matrix[K, C + V] softplus;
    if (may_overflow) {
      // So far out, the sums below are rounding error, which a wild step in warm-up could take for
      // a peak and never leave. The priors put a billionth of their mass there.
      if (sum(square(coefficients)) > 1e19) {
        target += negative_infinity();
      }
      softplus = log1p_exp(logits);
    } else {
      softplus = log(exp(logits) + 1);
    }
    matrix[K, C] L;
    if (R == 0) {
      L = softplus[ : , C + 1 : C + V] * made;
    } else {
      matrix[K, V] each = visits .* softplus[ : , C + 1 : C + V];
      L = each[ : , 1 : C];
      int done = C;
      for (r in 2 : R) {
        L[ : , 1 : rounds[r]] += each[ : , done + 1 : done + rounds[r]];
        done += rounds[r];
      }
    }
    target += sum(linear .* coefficients) + sum(weights .* softplus);
    if (may_overflow) {
      target += sum(undetected .* log1p_exp(logits[ : , 1 : C] - L));
    } else {
      target += sum(undetected .* log(exp(logits[ : , 1 : C] - L) + 1));
    }

    // Needs `odds`, `q` and `coefficients`. Adds the likelihood, with z summed out.
    //
    // A unit's likelihood is psi * prod(p^y * (1 - p)^(1 - y)), plus 1 - psi if no y is 1. With
    // odds = psi / (1 - psi), nu = logit(p) and q = prod(1 + exp(nu)) = 1 / prod(1 - p), that is
    //   exp(sum(y .* nu)) * (odds + q * no y is 1) / (q * (1 + odds))
    // So a unit takes one log, however many visits it has.
    if (Q < N) {
      matrix[K, N] own = q[ : , schedule];
      target += sum(log(fma(unseen, own, odds) ./ fma(own, odds, own)));
    } else {
      target += sum(log(fma(unseen, q, odds) ./ fma(q, odds, q)));
    }
    target += sum(detections .* coefficients) + padding;

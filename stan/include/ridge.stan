      // Needs `raw` and `mixed`. Adds each species' own coordinates to `mixed`, and the Jacobian.
      //
      // A species' posterior is a skewed, curved, flaring ridge along its occupancy intercept: see
      // occstan/inference/ridge.py. The first coordinate runs along it, and the others across.
      vector[K] first = raw[ : , 1];
      vector[K] far = sqrt(square(first) + 1);
      vector[K] side = first ./ far;
      vector[K] intercept = ridge_skew .* far + (ridge_scale .* first + ridge_centre);
      matrix[K, P] aside = diag_pre_multiply(raw[ : , 2], across[1]);
      for (a in 2 : A) {
        aside += diag_pre_multiply(raw[ : , a + 1], across[a]);
      }
      matrix[K, P] log_width = diag_pre_multiply(side, flare[1])
                               + diag_pre_multiply(inv(far), flare[2]);
      mixed += diag_pre_multiply(intercept, along) + own_centre + aside .* exp(log_width)
               + diag_pre_multiply(log1p_exp(-intercept), bend);
      jacobian += sum(log(ridge_skew .* side + ridge_scale)) + sum(log_width);

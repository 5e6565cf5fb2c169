      // Needs `raw` and `mixed`. Adds each species' own coordinates to `mixed`, and the Jacobian.
      //
      // A species' posterior is a skewed, curved ridge along its occupancy intercept: see
      // occstan/inference/ridge.py. The first coordinate runs along it, and the others across.
      vector[K] first = raw[ : , 1];
      vector[K] far = sqrt(square(first) + 1);
      vector[K] intercept = ridge_skew .* far + (ridge_scale .* first + ridge_centre);
      jacobian += sum(log(ridge_skew .* (first ./ far) + ridge_scale));
      mixed += diag_pre_multiply(intercept, along) + own_centre
               + diag_pre_multiply(log1p_exp(-intercept), bend);
      for (a in 1 : A) {
        mixed += diag_pre_multiply(raw[ : , a + 1], across[a]);
      }

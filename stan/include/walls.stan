      // Needs `deviate`, `locations` and `scale`. Pinches the first column, and adds the Jacobian.
      //
      // A few sites can leave it open that sigma is in the hundreds, with each species everywhere
      // or nowhere. A likelihood is then a wall at an intercept of zero, too steep for any step.
      // So steps in `raw` are made shorter near zero, where they move it by no more than about 2.5.
      real variance = square(scale[1]);
      vector[K] unpinched = scale[1] * deviate[ : , 1] + locations[ : , 1];
      vector[K] total = square(unpinched) + variance;
      vector[K] pinch = (1 - inv_sqrt(variance / square(2.5) + 1)) * scale[1] * (walled ./ total);
      deviate[ : , 1] -= pinch .* unpinched;
      jacobian += sum(log(1 + scale[1] * pinch .* (1 - 2 * variance ./ total)));

      // Needs `deviate`, `locations` and `scale`. Pinches `deviate`, and adds the Jacobian.
      //
      // A few sites can leave it open that sigma is in the hundreds, with each species everywhere
      // or nowhere. A likelihood is then a wall at a coefficient of zero, too steep for any step.
      // So steps in `raw` are made shorter near zero, where they move it by no more than about 2.5.
      matrix[K, P] pinch = diag_post_multiply(walled, 1 - 1 ./ sqrt(square(scale / 2.5) + 1));
      matrix[K, P] unpinched = locations + diag_post_multiply(deviate, scale);
      matrix[K, P] variance = diag_post_multiply(ones, square(scale));
      matrix[K, P] total = variance + square(unpinched);
      matrix[K, P] nearness = variance ./ total;
      deviate -= diag_post_multiply(pinch .* unpinched ./ total, scale);
      jacobian += sum(log(1 - pinch .* nearness .* (2 * nearness - 1)));

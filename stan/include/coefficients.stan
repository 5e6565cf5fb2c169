    // Needs `raw`, `locations`, `scale`, and the `slope` of the log-likelihood at `locations`.
    // Sets `coefficients`, and adds the density of coefficients[k] ~ normal(locations[k], scale).
    //
    // If a species' log-likelihood were pull * b - information * b^2 / 2, its `raw` would be
    // standard normal whatever the location and scale. So the sampler meets no funnel: a
    // well-observed species is in effect centred, and a rare one non-centred.
    matrix[K, P] narrowing = sqrt(diag_post_multiply(information, square(scale)) + 1);
    matrix[K, P] mixed = diag_post_multiply(slope, scale) ./ narrowing + raw * mixing;
    if (A) {
      #include include/ridge.stan
    }
    matrix[K, P] deviate = mixed ./ narrowing;
    if (W) {
      #include include/walls.stan
    }
    coefficients = locations + diag_post_multiply(deviate, scale);

    // deviate ~ std_normal(), and the Jacobian of raw -> deviate. Only `jacobian` can be added to
    // in this block, and the deviates do not outlive it.
    jacobian += -0.5 * sum(square(deviate)) - sum(log(narrowing));

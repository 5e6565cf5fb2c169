    // Needs `raw`, `ones`, `location`, `scale`, and the `slope` of the log-likelihood at `location`.
    // Sets `coefficients`, and adds the density of coefficients[k] ~ normal(location, scale).
    //
    // If a species' log-likelihood were pull * b - information * b^2 / 2, its `mixed` would be
    // standard normal whatever the location and scale. So the sampler meets no funnel: a
    // well-observed species is in effect centred, and a rare one non-centred.
    matrix[K, P] mixed = raw * mixing;
    matrix[K, P] narrowing = sqrt(diag_post_multiply(information, square(scale)) + 1);
    matrix[K, P] deviate = (diag_post_multiply(slope, scale) ./ narrowing + mixed) ./ narrowing;
    coefficients = diag_post_multiply(ones, location) + diag_post_multiply(deviate, scale);

    // deviate ~ std_normal(), and the Jacobian of raw -> deviate. Only `jacobian` can be added to
    // in this block, and the deviates do not outlive it.
    jacobian += -0.5 * sum(square(deviate)) - sum(log(narrowing));

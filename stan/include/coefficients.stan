    // Sets `coefficients` from `raw`, with the density that makes each row normal(location, scale).
    //
    // If a species' log-likelihood were pull * b - information * b^2 / 2, its `mixed` would be
    // standard normal whatever the location and scale. So the sampler meets no funnel: a
    // well-observed species is in effect centred, and a rare one non-centred.
    matrix[K, P] mixed = raw * mixing;
    matrix[K, P] narrowing = sqrt(diag_post_multiply(information, square(scale)) + 1);
    matrix[K, P] slope = pull - diag_post_multiply(information, location);
    matrix[K, P] z = (diag_post_multiply(slope, scale) ./ narrowing + mixed) ./ narrowing;
    coefficients = diag_post_multiply(ones, location) + diag_post_multiply(z, scale);

    // z ~ std_normal(), and the Jacobian of raw -> z.
    jacobian += -0.5 * sum(square(z)) - sum(log(narrowing));

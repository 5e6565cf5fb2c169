    // Sets `mu` and `sigma` from their raw forms. A sigma may take either sign, which a normal
    // cannot tell apart: the sampler then passes through zero, where a log scale would trap it.
    row_vector[S] u = sigma_raw .* sigma_spread + sigma_centre;
    mu = mu_raw * mu_spread + mu_centre;
    sigma = sinh(u);
    jacobian += sum(log(cosh(u)));

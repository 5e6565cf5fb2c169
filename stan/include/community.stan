  // Needs `mu_raw` and `sigma_raw`. Sets `mu` and `sigma`, and adds the Jacobian.
  //
  // A sigma may take either sign, which a normal cannot tell apart: the sampler then passes
  // through zero, where a log scale would trap it.
  row_vector[M] mu = mu_raw * mu_spread + mu_centre;
  row_vector[S] sigma = sinh(sigma_raw .* sigma_spread + sigma_centre);
  jacobian += 0.5 * sum(log1p(square(sigma)));

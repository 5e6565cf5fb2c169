// The multispecies occupancy model (MSOM). For species k, unit i and visit j:
//
//   z[k, i]    ~ Bernoulli(psi[k, i])              logit(psi[k, i])  = x[i] * beta[k]
//   y[k, i, j] ~ Bernoulli(z[k, i] * p[k, i, j])   logit(p[k, i, j]) = w[i, j] * alpha[k]
//   each of beta[k] and alpha[k] ~ Normal(mu, sigma)
//   mu ~ Normal(0, mean_sd)   sigma ~ half-Cauchy(0, sd_scale)
//
// `coefficients[k]` is beta[k], then alpha[k]. plain.stan states this model line by line; the
// includes here give the same posterior faster, and each says why.
data {
  #include include/data.stan
}
transformed data {
  matrix[K, P] ones = rep_matrix(1, K, P);
}
parameters {
  row_vector[M] mu_raw;
  row_vector[S] sigma_raw;
  matrix[K, P] raw;
}
transformed parameters {
  row_vector[M] mu;
  row_vector[S] sigma;
  matrix[K, P] coefficients;
  {
    #include include/community.stan
    // coefficients[k] ~ normal(mu, sigma) for each species k
    row_vector[P] location = mu;
    row_vector[P] scale = sigma * shares;
    matrix[K, P] slope = pull - diag_post_multiply(information, location);
    #include include/coefficients.stan
  }
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  #include include/logits.stan
  #include include/likelihood.stan
}

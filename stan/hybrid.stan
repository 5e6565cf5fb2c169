// The hybrid, which pools all but the treatment. For species k, unit i and visit j:
//
//   z[k, i]    ~ Bernoulli(psi[k, i])              logit(psi[k, i])  = x[i] * beta[k]
//   y[k, i, j] ~ Bernoulli(z[k, i] * p[k, i, j])   logit(p[k, i, j]) = w[i, j] * alpha[k]
//   each coefficient of the treatment ~ Normal(0, coefficient_sd)
//   each other coefficient            ~ Normal(mu, sigma)
//   mu ~ Normal(0, mean_sd)   sigma ~ half-Cauchy(0, sd_scale)
//
// `coefficients[k]` is beta[k], then alpha[k]. plain.stan states this model line by line; the
// includes here give the same posterior faster, and each says why.
data {
  #include include/data.stan
}
transformed data {
  matrix[K, P] ones = rep_matrix(1, K, P);  // rep_matrix of a parameter gives wrong gradients.
  matrix[K, P] curvature = -information;
}
parameters {
  row_vector[M] mu_raw;
  row_vector[S] sigma_raw;
  matrix[K, P] raw;
}
transformed parameters {
  #include include/community.stan
  matrix[K, P] coefficients;
  {
    // coefficients[k] ~ normal(mu, sigma) if pooled, else normal(0, coefficient_sd)
    matrix[K, P] locations = diag_post_multiply(ones, mu * pooled);
    row_vector[P] scale = sigma * shares + unpooled_sd;
    matrix[K, P] slope = curvature .* locations + pull;
    #include include/coefficients.stan
  }
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  #include include/likelihood.stan
}

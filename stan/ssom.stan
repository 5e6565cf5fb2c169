// Single-species occupancy models (SSOM). For species k, unit i and visit j:
//
//   z[k, i]    ~ Bernoulli(psi[k, i])              logit(psi[k, i])  = x[i] * beta[k]
//   y[k, i, j] ~ Bernoulli(z[k, i] * p[k, i, j])   logit(p[k, i, j]) = w[i, j] * alpha[k]
//   each of beta[k] and alpha[k] ~ Normal(0, coefficient_sd)
//
// `coefficients[k]` is beta[k], then alpha[k]. plain.stan states this model line by line; the
// includes here give the same posterior faster, and each says why.
data {
  #include include/data.stan
}
transformed data {
  // Roughly the posterior's, so that `raw` is roughly standard normal.
  matrix[K, P] spread = inv_sqrt(information + inv_square(coefficient_sd));
  matrix[K, P] centre = pull .* square(spread);
}
parameters {
  matrix[K, P] raw;
}
transformed parameters {
  matrix[K, P] coefficients;
  {
    matrix[K, P] mixed = raw * mixing;
    if (A) {
      #include include/ridge.stan
    }
    coefficients = spread .* mixed + centre;
  }
}
model {
  // coefficients ~ normal(0, coefficient_sd), which Stan does not offer for a matrix
  target += -0.5 * sum(square(coefficients)) / square(coefficient_sd);
  #include include/likelihood.stan
}

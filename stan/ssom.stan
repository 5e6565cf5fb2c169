// Single-species occupancy models: every species has its own coefficients.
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
  matrix[K, P] coefficients = spread .* (raw * mixing) + centre;
}
model {
  // coefficients ~ normal(0, coefficient_sd), which Stan does not offer for a matrix
  target += -0.5 * sum(square(coefficients)) / square(coefficient_sd);
  #include include/likelihood.stan
}

// The hybrid: coefficients are pooled across species, except those of the treatment.
data {
  #include include/data.stan
}
transformed data {
  matrix[K, P] ones = rep_matrix(1, K, P);
  row_vector[P] unpooled_sd = coefficient_sd * (1 - ones_row_vector(M) * pooled);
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
    // coefficients[k] ~ normal(mu, sigma) if pooled, else normal(0, coefficient_sd)
    row_vector[P] location = mu * pooled;
    row_vector[P] scale = sigma * shares + unpooled_sd;
    #include include/coefficients.stan
  }
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  #include include/likelihood.stan
}

// The multispecies occupancy model: every coefficient is pooled across species.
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
    #include include/coefficients.stan
  }
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  #include include/likelihood.stan
}

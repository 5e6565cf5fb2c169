// The MSOM as most people would write it: non-centred, with z summed out site by site.
data {
  int<lower=1> n_species;
  int<lower=1> n_sites;
  int<lower=1> n_visits;
  vector[n_sites] treatment;
  array[n_species, n_sites] int<lower=0, upper=n_visits> detections;
  real<lower=0> mean_sd;
  real<lower=0> sd_scale;
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] sigma;
  matrix[n_species, 3] deviate;
}
transformed parameters {
  matrix[n_species, 3] coefficient;
  for (c in 1 : 3) {
    coefficient[ : , c] = mu[c] + sigma[c] * deviate[ : , c];
  }
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  to_vector(deviate) ~ std_normal();
  for (k in 1 : n_species) {
    for (i in 1 : n_sites) {
      real eta = coefficient[k, 1] + coefficient[k, 2] * treatment[i];
      real present = log_inv_logit(eta)
                     + binomial_logit_lupmf(detections[k, i] | n_visits, coefficient[k, 3]);
      target += detections[k, i] > 0 ? present : log_sum_exp(present, log1m_inv_logit(eta));
    }
  }
}

// Every model that occstan fits, written to be read and changed. For species k, unit i and visit j:
//
//   z[k, i] ~ Bernoulli(psi[k, i])           logit(psi[k, i]) = x[i] * beta[k]  + random effects
//   y[k, j] ~ Bernoulli(z[k, i] * p[k, j])   logit(p[k, j])   = w[j] * alpha[k] + random effects
//
// A pooled coefficient is Normal(traits[k] * mu, sigma) over the species of a community, and any
// other is Normal(0, coefficient_sd). A shared term has no sigma. The SSOM has no community, the
// MSOM and the hybrid have one, and the grouped model has one for each group. The tests hold the
// fast programs to this one.
data {
  int<lower=1> n_species;
  int<lower=1> n_units;  // a unit is one site in one season
  int<lower=1> n_visits;
  array[n_units] int<lower=1, upper=n_visits> first_visit;
  array[n_units] int<lower=1, upper=n_visits> last_visit;
  array[n_species, n_visits] int<lower=-1, upper=1> y;  // -1 where it was not looked for

  int<lower=1> n_beta;
  int<lower=1> n_alpha;
  matrix[n_units, n_beta] x;
  matrix[n_visits, n_alpha] w;

  int<lower=0> n_communities;
  int<lower=0, upper=n_species> n_lone;  // species in no community
  array[n_species] int<lower=0, upper=n_communities> community;  // 0 for a lone species
  int<lower=0> n_mu;
  int<lower=0> n_sigma;  // the columns of one term share a sigma
  matrix[n_species, n_mu] traits;  // what each mu is multiplied by; 1 for a plain mean
  matrix[n_mu, n_beta + n_alpha] moves;  // 1 where a mu belongs to a coefficient, else 0
  array[n_beta + n_alpha] int<lower=0, upper=n_sigma> sigma_of;  // 0 if it has none
  // The last species may be unlisted: never detected, and perhaps not in the community at all.
  int<lower=0, upper=n_species> n_unlisted;
  vector[n_unlisted + 1] members_prior;  // of each set of 0, 1, ... of them, on the log scale

  int<lower=0> n_psi_terms;  // random terms, such as (1 | plot)
  int<lower=0> n_p_terms;
  int<lower=0> n_levels;  // of all those terms, one after another
  array[n_levels] int<lower=1, upper=n_psi_terms + n_p_terms> term_of;
  array[n_psi_terms, n_units] int<lower=1, upper=n_levels> unit_level;
  array[n_p_terms, n_visits] int<lower=1, upper=n_levels> visit_level;

  real<lower=0> coefficient_sd;
  real<lower=0> mean_sd;
  real<lower=0> sd_scale;
  real<lower=0> random_sd_scale;
}
parameters {
  matrix[n_communities, n_mu] mu;
  matrix<lower=0>[n_communities, n_sigma] sigma;
  matrix[n_species, n_beta + n_alpha] deviate;

  // A random effect is a part that the community shares, plus the species' own.
  matrix<lower=0>[n_communities, n_psi_terms + n_p_terms] shared_sd;
  matrix<lower=0>[n_communities, n_psi_terms + n_p_terms] own_sd;
  matrix<lower=0>[n_lone, n_psi_terms + n_p_terms] lone_sd;
  matrix[n_communities, n_levels] shared_deviate;
  matrix[n_species, n_levels] own_deviate;
}
transformed parameters {
  matrix[n_species, n_beta] beta;
  matrix[n_species, n_alpha] alpha;
  matrix[n_species, n_levels] u;
  matrix[n_species, n_units] log_lik;
  {
    int lone = 0;
    for (k in 1 : n_species) {
      int h = community[k];
      row_vector[n_beta + n_alpha] coefficient = coefficient_sd * deviate[k];
      for (c in 1 : n_beta + n_alpha) {
        if (h && sum(moves[ : , c]) > 0) {
          coefficient[c] = (traits[k] .* mu[h]) * moves[ : , c]
                           + (sigma_of[c] ? sigma[h, sigma_of[c]] * deviate[k, c] : 0);
        }
      }
      beta[k] = head(coefficient, n_beta);
      alpha[k] = tail(coefficient, n_alpha);
      if (h) {
        u[k] = shared_sd[h, term_of] .* shared_deviate[h] + own_sd[h, term_of] .* own_deviate[k];
      } else {
        lone += 1;
        u[k] = lone_sd[lone, term_of] .* own_deviate[k];
      }
    }
  }

  // Stan cannot sample z, so each unit's likelihood is summed over z = 1 and z = 0.
  for (k in 1 : n_species) {
    for (i in 1 : n_units) {
      real logit_psi = dot_product(x[i], beta[k]) + sum(u[k, unit_level[ : , i]]);
      real present = bernoulli_logit_lpmf(1 | logit_psi);
      real absent = bernoulli_logit_lpmf(0 | logit_psi);
      for (j in first_visit[i] : last_visit[i]) {
        if (y[k, j] >= 0) {
          real logit_p = dot_product(w[j], alpha[k]) + sum(u[k, visit_level[ : , j]]);
          present += bernoulli_logit_lpmf(y[k, j] | logit_p);
        }
      }
      int detected = max(y[k, first_visit[i] : last_visit[i]]) == 1;
      log_lik[k, i] = detected ? present : log_sum_exp(present, absent);
    }
  }
}
model {
  to_vector(mu) ~ normal(0, mean_sd);
  to_vector(sigma) ~ cauchy(0, sd_scale);
  to_vector(deviate) ~ std_normal();

  to_vector(shared_sd) ~ normal(0, random_sd_scale);
  to_vector(own_sd) ~ normal(0, random_sd_scale);
  to_vector(lone_sd) ~ normal(0, random_sd_scale);
  to_vector(shared_deviate) ~ std_normal();
  to_vector(own_deviate) ~ std_normal();

  int n_listed = n_species - n_unlisted;
  target += sum(log_lik[1 : n_listed]);
  // Sum over which unlisted species are members. by_count[n + 1] is over all the sets of n.
  vector[n_unlisted + 1] by_count = zeros_vector(n_unlisted + 1);
  for (k in 1 : n_unlisted) {
    real missed = sum(log_lik[n_listed + k]);
    by_count[k + 1] = by_count[k] + missed;
    for (back in 1 : k - 1) {
      int n = k - back;
      by_count[n + 1] = log_sum_exp(by_count[n + 1], by_count[n] + missed);
    }
  }
  target += log_sum_exp(by_count + members_prior);
}

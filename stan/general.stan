// The SSOM, MSOM or hybrid with random effects, traits, shared terms or unlisted species. For
// species k, unit i and visit j:
//
//   z[k, i]    ~ Bernoulli(psi[k, i])             logit(psi[k, i])  = x[i] * beta[k] + u[k, g]
//   y[k, i, j] ~ Bernoulli(z[k, i] * p[k, i, j])  logit(p[k, i, j]) = w[i, j] * alpha[k] + u[k, g]
//   each pooled coefficient ~ Normal(traits[k] * mu, sigma), where a shared term's sigma is 0
//
// with a u for each random term of that process, at the level g of the unit or visit.
//
//   SSOM:          u[k, g] ~ Normal(0, own_sd[k])
//   MSOM, hybrid:  u[k, g] = c[g] + d[k, g]
//                  c[g] ~ Normal(0, shared_sd)   d[k, g] ~ Normal(0, own_sd)
//   each such sd ~ half-Normal(0, random_sd_scale)
//
// The last U species were never detected, and each may or may not be in the community.
// The other programs stay apart from this one so that a study pays nothing for all that.
data {
  #include include/data.stan
  matrix[K, M] traits;                            // what each mu is multiplied by; 1 for a mean
  int<lower=0, upper=K> U;
  int<lower=0, upper=K - U> Z;                    // listed species that were never detected
  int<lower=0> T;                                 // random terms: occupancy's, then detection's
  int<lower=0, upper=T> T_psi;
  int<lower=0> G;                                 // their levels, one term after another
  matrix[T, G] term_of;                           // 1 where a level belongs to a term, else 0
  array[T_psi, C] int<lower=1, upper=G> class_level;
  array[T - T_psi, V] int<lower=1, upper=G> slot_level;
  array[T_psi, N] int<lower=1, upper=G> unit_level;
  array[J, T - T_psi, Q] int<lower=1, upper=G> visit_level;
  array[J] row_vector[Q] is_made;
  matrix[K, G] level_linear;                      // as `linear`, for u
  matrix[K, G] level_detections;                  // as `detections`, for u
  real<lower=0> level_bound;                      // as both bounds, for u
  real<lower=0> random_sd_scale;

  // The sampler's coordinates, from occstan/inference/levels.py. They change only speed.
  matrix[G, P] mimicry;                           // the coefficients that come nearest to a level
  matrix<lower=0>[M ? 1 : K, G] level_information;
}
transformed data {
  int H = M > 0;                                  // communities
  matrix[K, P] ones = rep_matrix(1, K, P);        // rep_matrix of a parameter gives wrong gradients.
  matrix[K, P] curvature = -information;
  matrix[K, 1] everyone = rep_matrix(1, K, 1);
  row_vector[K] average = rep_row_vector(1.0 / K, K);
  matrix[P, M] to_means = diag_post_multiply(pooled', average * traits);
  // Roughly how well the levels can tell each sd, so that its raw coordinate is near the others.
  row_vector[T] shared_spread = inv_sqrt(term_of * ones_vector(G))';
  row_vector[T] own_spread = fmin(3 * shared_spread / sqrt(H ? K : 1), 1);
  int extra = K - U + 1;                          // the first unlisted species
}
parameters {
  row_vector[M] mu_raw;
  row_vector[S] sigma_raw;
  matrix[K, P] raw;
  matrix[H ? 1 : K, T] own_sd_raw;
  matrix[H, T] shared_sd_raw;
  matrix[K, G] d_raw;
  matrix[H, G] c_raw;
  vector[U ? 1 + (Z > 0) : 0] membership_raw;
}
transformed parameters {
  #include include/community.stan
  // As with sigma, these may take either sign.
  matrix[H ? 1 : K, T] own_sd = diag_post_multiply(own_sd_raw, own_spread) + 0.5;
  matrix[H, T] shared_sd = diag_post_multiply(shared_sd_raw, shared_spread) + 0.5;
  matrix[K, P] coefficients;
  matrix[K, G] u;
  {
    if (T) {
      #include include/levels.stan
    }

    // The data cannot tell the coefficients from the part of u that mimics them, so the
    // coordinates are those of their sum. That shear has no Jacobian.
    matrix[K, P] mimicked = u * mimicry;
    mu -= average * mimicked * to_means;

    // coefficients[k] ~ normal(locations[k], sigma) if pooled, else normal(0, coefficient_sd)
    matrix[K, P] locations = diag_post_multiply(traits, mu) * pooled;
    row_vector[P] scale = sigma * shares + unpooled_sd;
    matrix[K, P] slope = curvature .* (locations + mimicked) + pull;
    #include include/coefficients.stan
  }
  #include include/unlisted.stan
}
model {
  mu ~ normal(0, mean_sd);
  sigma ~ cauchy(0, sd_scale);
  target += -0.5 * (sum(square(own_sd)) + sum(square(shared_sd))) / square(random_sd_scale);

  // As in likelihood.stan, with u added to the logits.
  vector[U] missed;  // the log-likelihood of each unlisted species, were it in the community
  int is_huge = sum(square(square(u))) > level_bound;
  if (N && !is_huge && dot_self(square(square(rows_dot_self(coefficients)))) < product_bound) {
    matrix[K, N] eta = coefficients[ : , 1 : P_psi] * x;
    for (t in 1 : T_psi) {
      eta += u[ : , unit_level[t]];
    }
    matrix[K, N] odds = exp(eta);
    matrix[K, P - P_psi] alpha = coefficients[ : , P_psi + 1 : P];
    matrix[K, Q] q;
    for (j in 1 : J) {
      matrix[K, Q] nu = alpha * w[j];
      for (t in 1 : T - T_psi) {
        nu += diag_post_multiply(u[ : , visit_level[j, t]], is_made[j]);
      }
      if (j == 1) {
        q = exp(nu) + 1;
      } else {
        q = fma(q, exp(nu), q);
      }
    }
    target += sum(level_detections .* u);
    #include include/by_unit.stan
    if (U) {
      matrix[U, N] own = q[extra : K, schedule];
      matrix[U, N] own_odds = odds[extra : K, : ];
      missed = log(fma(unseen[extra : K], own, own_odds) ./ fma(own, own_odds, own))
               * ones_vector(N) + padding / K;
    }
  } else {
    int may_overflow = is_huge || sum(square(coefficients)) > overflow_bound;
    matrix[K, C + V] logits = coefficients * covariates;
    for (t in 1 : T_psi) {
      logits[ : , 1 : C] += u[ : , class_level[t]];
    }
    for (t in 1 : T - T_psi) {
      logits[ : , C + 1 : C + V] += u[ : , slot_level[t]];
    }
    target += sum(level_linear .* u);
    #include include/by_class.stan
    if (U) {
      missed = (log1p_exp(logits[extra : K, 1 : C] - L[extra : K, : ]) - softplus[extra : K, 1 : C])
               * undetected[K]';
    }
  }
  if (U) {
    // They were counted as members above. Now each is one or not, summed out.
    target += sum(log1p_exp(missed + member_logit) - missed);
  }
}

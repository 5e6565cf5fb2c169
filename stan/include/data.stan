  // Needs nothing. Declares the data of every fast program; occstan/inference/stan_data.py fills it.

  // The survey, as sufficient statistics: see occstan/inference/statistics.py.
  int<lower=1> K;                         // species
  int<lower=2> P;                         // coefficients: occupancy's, then detection's
  int<lower=1> C;                         // classes of units that are alike
  int<lower=1> V;                         // slots: visits that are alike
  int<lower=0> R;                         // 0 if the classes share their slots
  array[R] int<lower=1, upper=C> rounds;  // a round has one slot of each of the first classes
  matrix<lower=0>[R ? 0 : V, C] made;     // one unit's visits in each shared slot
  matrix[P, C + V] covariates;            // of occupancy by class, then of detection by slot
  matrix<lower=0>[K, C + V] counts;       // units by class, then one unit's visits (or 1) by slot
  matrix<lower=0>[K, C] detected;         // units at which the species was detected
  matrix<lower=0>[K, C] undetected;
  matrix[K, P] linear;                    // covariates, summed over detected units and detections
  real<lower=0> overflow_bound;           // below it, no part of a logit can pass 350

  // Priors and pooling.
  real<lower=0> coefficient_sd;
  real<lower=0> mean_sd;
  real<lower=0> sd_scale;
  int<lower=0, upper=P> M;                // pooled coefficients
  int<lower=0, upper=M> S;                // their terms, each with one sigma
  matrix[M, P] pooled;                    // 1 where a mu belongs to a coefficient, else 0
  matrix[S, P] shares;                    // the same for each sigma

  // The sampler's coordinates, from occstan/inference/approximation.py. They change only speed.
  matrix<lower=0>[K, P] information;
  matrix[K, P] pull;
  matrix[P, P] mixing;
  row_vector[M] mu_centre;
  matrix[M, M] mu_spread;
  row_vector[S] sigma_centre;
  row_vector<lower=0>[S] sigma_spread;

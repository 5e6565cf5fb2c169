  // Needs nothing. Declares the data of every fast program; occstan/inference/stan_data.py fills it.

  // The survey, as sufficient statistics: see occstan/inference/statistics.py.
  int<lower=1> K;                         // species
  int<lower=2> P;                         // coefficients: occupancy's, then detection's
  int<lower=1> C;                         // classes of units that are alike
  int<lower=1> V;                         // slots: visits that are alike
  int<lower=0> R;                         // 0 if the classes share their slots
  array[R] int<lower=1, upper=C> rounds;  // a round has one slot of each of the first classes
  matrix<lower=0>[R ? 0 : V, C] made;     // one unit's visits in each shared slot
  matrix<lower=0>[K, R ? V : 0] visits;   // or in each slot of its own
  matrix[P, C + V] covariates;            // of occupancy by class, then of detection by slot
  matrix[K, C + V] weights;               // minus the units, then minus the visits where detected
  matrix<lower=0>[K, C] undetected;       // units at which the species was never detected
  matrix[K, P] linear;                    // covariates, summed over detected units and detections
  real<lower=0> overflow_bound;           // below it, exp of no logit can overflow

  // The survey again, unit by unit, where that is quicker: see occstan/inference/by_unit.py.
  int<lower=0> N;                         // units, or 0
  int<lower=0, upper=N> Q;                // their distinct schedules of visits
  int<lower=0> J;                         // visits in each, with zeros for those not made
  int<lower=0, upper=P> P_psi;
  matrix[P_psi, N] x;
  array[J] matrix[P - P_psi, Q] w;
  array[N] int<lower=1, upper=Q> schedule;
  matrix<lower=0>[K, N] unseen;           // 0 if detected, else 1, halved for each visit not made
  real padding;                           // what those visits take from the log-likelihood
  matrix[K, P] detections;                // as `linear`, for detection alone
  real<lower=0> product_bound;            // below it, no unit's product can overflow

  // Priors and pooling.
  real<lower=0> coefficient_sd;
  real<lower=0> mean_sd;
  real<lower=0> sd_scale;
  int<lower=0> M;                         // the community's means, and the traits that move them
  int<lower=0, upper=M> S;                // terms that vary within it, each with one sigma
  matrix[M, P] pooled;                    // 1 where a mu belongs to a coefficient, else 0
  matrix[S, P] shares;                    // the same for each sigma
  row_vector<lower=0>[P] unpooled_sd;     // coefficient_sd where there is no mu, else 0

  // The sampler's coordinates, from occstan/inference/approximation.py. They change only speed.
  matrix<lower=0>[K, P] information;
  matrix[K, P] pull;
  matrix[P, P] mixing;
  row_vector[M] mu_centre;
  matrix[M, M] mu_spread;
  row_vector[S] sigma_centre;
  row_vector<lower=0>[S] sigma_spread;

  // Those that take the place of `mixing` in a larger survey, from occstan/inference/ridge.py.
  int<lower=0, upper=P - 1> A;            // coordinates across a species' ridge, or 0
  vector[A ? K : 0] ridge_centre;
  vector<lower=0>[A ? K : 0] ridge_scale;
  vector[A ? K : 0] ridge_skew;
  matrix[A ? K : 0, P] own_centre;
  matrix[A ? K : 0, P] along;
  matrix[A ? K : 0, P] bend;
  array[A] matrix[K, P] across;
  array[2] matrix[A ? K : 0, P] flare;
  // Those of a community that may be very wide, from occstan/inference/walls.py.
  int<lower=0, upper=1> W;
  vector[W ? K : 0] walled;               // 1 where the data tell little but an intercept's sign

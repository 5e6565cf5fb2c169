  // Needs `membership_raw`. Sets `member_logit`, and adds the prior on the community's size.
  //
  // Each extra species is a member with probability omega. The listed ones are members too, and a
  // prior of 1 / omega gives the total a prior of 1 / total. If Z of those were never detected, the
  // list says only that there are at least so many. A share `left` of the undetected being left off
  // it, with a prior of 1 / (1 - left), says the same.
  real member_logit = 0;
  if (U) {
    // Chains start with few extra members, or their first steps would fling sigma far out.
    real logit_omega = 0.3 * membership_raw[1] + log((K - U + 0.1 * U) / U);
    member_logit = logit_omega;
    jacobian += (K - U) * log_inv_logit(logit_omega) + (U + 1) * log1m_inv_logit(logit_omega);
    if (Z) {
      real logit_left = 0.5 * membership_raw[2] + log(0.1 * U / Z);
      member_logit += log_inv_logit(logit_left);
      jacobian += log_inv_logit(logit_left) + Z * log1m_inv_logit(logit_left);
    }
  }

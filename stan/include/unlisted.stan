  // Needs `membership_raw`. Sets `member_logit`, and adds the prior on the community's size.
  //
  // Each extra species is a member with probability omega. The listed ones are members too, and a
  // prior of 1 / omega gives the total a prior of 1 / total. If Z of those were never detected, the
  // list says only that there are at least so many. A share `left` of the undetected being left off
  // it, with a prior of 1 / (1 - left), says the same.
  real member_logit = 0;
  if (U) {
    real log_out = log1m_inv_logit(membership_raw[1]);
    member_logit = membership_raw[1];
    jacobian += (K - U) * log_inv_logit(membership_raw[1]) + (U + 1) * log_out;
    if (Z) {
      member_logit += log_inv_logit(membership_raw[2]);
      jacobian += log_inv_logit(membership_raw[2]) + Z * log1m_inv_logit(membership_raw[2]);
    }
  }

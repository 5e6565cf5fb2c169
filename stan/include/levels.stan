    // Needs the sds, `c_raw` and `d_raw`. Sets `u`, and adds its normal density.
    //
    // As in coefficients.stan, an effect is in effect centred where its level's data say much, and
    // non-centred where they say little. The deviates are standard normal under the prior.
    matrix[H ? 1 : K, G] own = own_sd * term_of;
    matrix[H ? 1 : K, G] own_narrowing = sqrt(level_information .* square(own) + 1);
    matrix[K, G] own_deviate;
    if (H) {
      matrix[1, G] shared = shared_sd * term_of;
      matrix[1, G] relative = shared ./ own_narrowing;
      matrix[1, G] shared_narrowing = sqrt(K * level_information .* square(relative) + 1);
      matrix[1, G] shared_deviate = c_raw ./ shared_narrowing;
      matrix[1, G] c = shared .* shared_deviate;
      // The larger c is, the less the data leave for each species' own part.
      matrix[1, G] taken = level_information .* own .* c ./ own_narrowing;
      own_deviate = (d_raw - everyone * taken) ./ (everyone * own_narrowing);
      u = everyone * c + (everyone * own) .* own_deviate;
      jacobian += -0.5 * sum(square(shared_deviate)) - sum(log(shared_narrowing));
    } else {
      own_deviate = d_raw ./ own_narrowing;
      u = own .* own_deviate;
    }
    jacobian += -0.5 * sum(square(own_deviate)) - (H ? K : 1) * sum(log(own_narrowing));

"""Speed, measured side by side with JAGS, plain Stan and spOccupancy."""

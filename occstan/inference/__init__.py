"""From a model to its draws or estimates. Only this knows CmdStan and JAGS."""

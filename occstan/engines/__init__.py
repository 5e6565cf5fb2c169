"""The only code that knows CmdStan, its compiler and JAGS."""

"""The figures of a simulation study."""

"""Simulation studies of the user's own survey: which model to trust, and which design to afford."""

"""Simulation studies: the study file, simulator, runner, store and metrics."""

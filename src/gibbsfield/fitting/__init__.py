"""Fit θ to fields: the solver, its interpolants, the pseudo-likelihood and their covariances."""

"""Draws of Gibbs fields: exact where possible, else with a total-variation bound."""

from gibbsfield.sampling.cache_hook import manage_kernel_cache

manage_kernel_cache()

"""The corner transfer matrix renormalisation group (CTMRG), the engine for d = 2."""

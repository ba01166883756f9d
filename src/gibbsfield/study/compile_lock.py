from gibbsfield.sampling.compile_lock import lock_numba_compilation

__all__ = ["lock_numba_compilation"]

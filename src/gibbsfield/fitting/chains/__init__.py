"""Fits of finite chains from their tables of words: with no search, and in the limit of zeros."""

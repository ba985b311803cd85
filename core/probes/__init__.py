"""Leakage experiments on a sealed run."""

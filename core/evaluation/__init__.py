"""Evaluation by folds: every row predicted once, by a model that never saw its group."""

"""Shared-safe selection, the train-only preprocessor and feature health."""

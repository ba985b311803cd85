"""Synthetic corpora in the published layouts, with planted leaks."""

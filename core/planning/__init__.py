"""Answers to any choice of settings, without writing a run."""

"""Runs: their settings and previews, sealing, opening and verifying them, and their results."""

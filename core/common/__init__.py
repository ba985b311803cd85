"""Plumbing that every layer uses: errors, progress, the workspace and parallel work."""

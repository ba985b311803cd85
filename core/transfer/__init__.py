"""Cross-dataset transfer on shared concepts."""

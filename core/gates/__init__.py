"""Gates and the verdict: pure functions of measurements and thresholds."""

"""Device assignment, zero-day routing, twin quarantine and the other kinds of split."""

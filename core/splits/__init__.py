"""Device assignment, holdouts, twin quarantine, the other kinds of split, and folds."""

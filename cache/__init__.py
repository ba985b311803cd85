"""What outlives a rerun, refresh or restart: memoised views and background jobs."""

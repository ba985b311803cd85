"""What outlives a rerun, refresh or restart: memoised views and the job board."""

"""Pure functions of count tables. Plan, seal, baselines and harness all use these."""

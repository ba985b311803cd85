"""The work done once per dataset: typed Parquet, signatures, counts and a sample."""

"""From bytes to typed Parquet, with one module per format. `base.Format` is their protocol."""

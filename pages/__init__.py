"""One module per page, each with its own sections. What several pages use is in `parts`."""

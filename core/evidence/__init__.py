"""The run folder: sealing it, opening it and verifying it."""

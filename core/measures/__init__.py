"""Pure functions of arrays and count tables, which previews, sealing and verifying all share."""

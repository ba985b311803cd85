"""From files to understood columns: profiles, taxonomy lock, reading and vendors."""

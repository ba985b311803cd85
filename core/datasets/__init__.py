"""What a dataset means: profiles, roles, taxonomy, devices, and the index of counts and twins."""

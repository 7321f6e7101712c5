"""Plans, looks, the search, the trial loop and Holm's procedure. Nothing here imports pytest."""

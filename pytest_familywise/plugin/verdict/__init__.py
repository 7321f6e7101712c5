"""From evidence to pass or fail: Holm's procedure, held reports and xdist."""

"""What a project records and commits, for later runs to be compared with."""

"""Everything that talks to pytest. A run goes through collect, run, verdict and output."""

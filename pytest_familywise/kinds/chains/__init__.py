"""`chains=`, which thins Markov chains for another kind of test."""

"""Samples against a univariate distribution."""

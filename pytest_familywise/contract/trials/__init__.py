"""Kinds whose test is one trial, called many times."""

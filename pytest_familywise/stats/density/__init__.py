"""Tests of samples against a log density."""

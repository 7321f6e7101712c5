"""Tests that take one trial at a time."""

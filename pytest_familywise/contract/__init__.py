"""The contract between the engine and a kind, and the base classes that kinds extend."""

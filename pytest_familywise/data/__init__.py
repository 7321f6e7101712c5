"""Whatever users hand in, read once: samples and laws."""

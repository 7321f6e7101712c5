"""Whether two samples follow one law."""

"""Whether two samples are as alike as differential privacy claims."""

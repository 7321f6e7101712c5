"""`dist=` and `cdf=`: samples against a univariate law."""

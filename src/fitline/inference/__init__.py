"""Standard errors, tests, intervals and cross-validation."""

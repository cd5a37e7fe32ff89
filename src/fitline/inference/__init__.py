"""What all methods share: the estimate, its rows' residuals, distributions and cross-validation."""

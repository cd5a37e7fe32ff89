"""From a summary to coefficients: one solver a file, and one record for what they find."""

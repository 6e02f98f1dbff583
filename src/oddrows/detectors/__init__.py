"""The estimators, their thresholds, their reasons and their model files."""

"""What every detector shares: the estimator protocol, thresholds and the registry."""

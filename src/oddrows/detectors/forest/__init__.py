"""What the proximity and label detectors share: getting a forest, and keeping it as arrays."""

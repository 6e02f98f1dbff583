"""Base classes for families of detectors."""

"""Fits the weights of `RarityDetector`: `make train DATA=folder`."""

"""Gaussian mixtures: the density, one EM loop, and the two fits that run on it."""

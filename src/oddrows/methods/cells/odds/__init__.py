"""The odds that a number is wrong, given a prediction of it."""

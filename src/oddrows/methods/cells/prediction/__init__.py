"""Predicting a cell from the rest of its row: linear models, group effects and trees."""

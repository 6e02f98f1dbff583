"""Predicting a cell from the rest of its row: lines, group effects and trees."""

"""`oddrows check`: a whole new file against the table that a model was fitted on, its history."""

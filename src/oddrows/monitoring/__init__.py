"""`oddrows check`: a whole new file against its history, the table that a model was fitted on."""

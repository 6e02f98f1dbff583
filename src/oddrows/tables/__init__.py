"""Reading and writing files, column types, and the step from a frame to a matrix."""

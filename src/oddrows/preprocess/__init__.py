"""From a table to a matrix: column kinds, the encoder, labels and imputation."""

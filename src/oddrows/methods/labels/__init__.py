"""Which labels are wrong: base classifiers, and a model of the noise."""

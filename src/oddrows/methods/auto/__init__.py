"""The maths of the default detector: what each column says alone, and what a row's place says."""

"""Methods on the Gaussian (RBF) kernel: kernel density and SVDD."""

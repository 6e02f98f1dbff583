"""The learnt score for rare rows: measures of a row, and the network that blends them."""

"""The loops of the neighbour search. `methods.neighbours.search` says how they fit together."""

"""Panel data: each number against its own group, and its neighbours in time."""

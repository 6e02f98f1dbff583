"""Finding wrong cells: each is predicted from the rest of its row, and its residual is judged."""

"""Finding wrong cells: each is predicted from the rest of its row, and its residual is judged.

Constants for which no other reason is given were fitted to errors planted in real tables.
"""

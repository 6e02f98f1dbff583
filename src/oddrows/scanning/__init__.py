"""The whole job: read a table, choose a detector, score, explain and write."""

"""What a reviewer decided about the findings: rows that are fine, and cells to fix."""

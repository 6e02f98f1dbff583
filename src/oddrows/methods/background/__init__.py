"""What similar training rows say of a row: its missing cells, and how its others differ."""

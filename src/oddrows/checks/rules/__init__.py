"""Rules that the user states, such as `dropoff > pickup`."""

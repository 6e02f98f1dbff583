"""What every plot is made with: its look, its axes and its text."""

"""What the filters of a trained network found: Figures 2 and 3 of the paper, for any model."""

"""Methods that optimise, and train no model."""

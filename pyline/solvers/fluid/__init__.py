"""The mean-field model behind FLD."""

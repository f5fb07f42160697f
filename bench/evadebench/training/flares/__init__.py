"""Fit the flare engagement's stand-in for the image loop."""

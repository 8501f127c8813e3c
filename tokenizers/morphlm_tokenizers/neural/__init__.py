"""Training the neural segmenters. What runs a trained one is in `runtime`."""

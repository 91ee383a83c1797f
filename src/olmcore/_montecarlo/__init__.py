"""What every sampler shares, and no model."""

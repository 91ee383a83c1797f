"""Steps of the Gaussian machine."""

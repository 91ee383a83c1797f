"""Steps of the feature bound."""

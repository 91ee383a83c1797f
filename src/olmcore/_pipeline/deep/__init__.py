"""Steps of the deep belief network."""

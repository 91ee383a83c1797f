"""Beyond the papers: the most relevant pixels of the reduced MNIST."""

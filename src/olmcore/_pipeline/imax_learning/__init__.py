"""The two-view learner on planted data and on MNIST."""

"""The replica theory of two perceptrons that maximise their mutual information."""

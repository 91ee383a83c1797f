"""Steps that set the relevance of RBMs, and measure what they then know."""

"""RBMs of any size on the plane of their own resolution and relevance."""

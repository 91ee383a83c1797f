"""The machines of highest relevance, past the sizes of the census."""

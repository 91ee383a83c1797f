"""The steps of the census of +-J machines: sections 3.1 and 3.2 of the relevance paper."""

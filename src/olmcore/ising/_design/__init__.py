"""The search for +-J machines of highest relevance, which `ising search` runs."""

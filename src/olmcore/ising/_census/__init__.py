"""Every +-J model of a few spins, and the best of them."""

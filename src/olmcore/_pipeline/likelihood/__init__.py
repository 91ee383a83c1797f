"""Steps that fit the five-spin Ising machines to data."""

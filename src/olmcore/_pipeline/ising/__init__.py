"""Steps for the large Ising architectures and the spin glass."""

"""Train restricted Boltzmann machines, and measure them."""

"""Steps that train and measure restricted Boltzmann machines."""

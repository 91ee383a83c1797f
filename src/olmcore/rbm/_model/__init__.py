"""What an RBM is: its parameters, its units and what it says of given states."""

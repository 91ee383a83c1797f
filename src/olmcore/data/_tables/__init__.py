"""Tables in every format, and their cells as bits, states or numbers."""

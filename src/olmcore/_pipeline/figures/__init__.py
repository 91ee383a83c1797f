"""The layouts of the figures. Each reads tidy tables and computes nothing heavy."""

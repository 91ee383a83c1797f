"""The two-view theory with one step of replica symmetry breaking."""

"""The replica theory of mutual information maximisation."""

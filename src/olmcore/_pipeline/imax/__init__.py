"""Steps for mutual information maximisation: the replica theory and the learner."""

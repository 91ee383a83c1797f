# The learner.

# The replica theory.

"""A study of a user's own data: its first config, and the summary of its machines."""

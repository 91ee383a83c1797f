"""The +-J machine of highest likelihood on given data (section 3.4)."""

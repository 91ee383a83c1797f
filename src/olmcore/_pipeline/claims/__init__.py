"""The papers' checkable statements, and the verdicts that the results give on them."""

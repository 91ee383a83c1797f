"""What people read: the table of claims, the page of results, and the copies in the docs."""

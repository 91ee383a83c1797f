"""What people read: the page of results, and the copies that the docs publish."""

"""What is out of date, and why: for `olmcore verify`, and for the workflow itself."""

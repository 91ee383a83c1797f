"""What knows the papers: steps, figure layouts, claims and provenance."""

"""The parts of the workflow. Each folder holds one part's steps, figures and claims."""

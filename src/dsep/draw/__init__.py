"""Pictures, notebook views and the explorer."""

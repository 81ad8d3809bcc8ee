"""The read path: candidates, ranking and packing."""

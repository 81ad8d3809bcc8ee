"""The model that runs when no server is set: its weights, and the process that serves them."""

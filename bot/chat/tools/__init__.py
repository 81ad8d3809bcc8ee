"""What the model may call, a module for each subject."""

"""The operations that every surface calls, a class for each subject."""

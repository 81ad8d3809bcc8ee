"""Taking and restoring a backup."""

"""The `mnemobot` command."""

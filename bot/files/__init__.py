"""Memory as Markdown in a git repository, and edits back."""

"""Text, Markdown and PDF files in, passages out."""

"""The embedder and Chroma."""

"""The chat model: its interface, the OpenAI-compatible client and the embedded model."""

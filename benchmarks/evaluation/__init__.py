"""Judge a chat model by what the installed bot remembers with it. See docs/evaluation.md."""

"""Judge a chat model by what the installed bot remembers with it. See docs/developing/evaluation.md."""

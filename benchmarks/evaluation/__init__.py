"""Judge a chat model by what the installed bot remembers with it. See docs/running/evaluation.md."""

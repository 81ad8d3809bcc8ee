"""Any model in the embedded model's role, and marks that put the `model` fixture in it."""

import pytest

on_small = pytest.mark.parametrize("model", ["small"], indirect=True)
on_both = pytest.mark.parametrize("model", ["capable", "small"], indirect=True)


class Small:
    small = True
    context_tokens = 4096

    def __init__(self, model):
        self._model = model

    def __getattr__(self, name):
        return getattr(self._model, name)

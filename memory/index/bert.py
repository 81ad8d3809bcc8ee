"""Runs a BERT model from its safetensors file, for models that are published without an ONNX one."""

import json
from pathlib import Path

import numpy as np

from memory.store.packing import Floats, Ints

_HEADER_BYTES = 8


class Bert:
    """The weights are mapped, not loaded, so only the words in use take memory."""

    def __init__(self, weights: Path, config: Path) -> None:
        self._config = json.loads(config.read_text(encoding="utf-8"))
        if self._config["model_type"] != "bert":
            raise ValueError("not a BERT model")
        self._weights = _mapped(weights)

    def __call__(self, ids: Ints, mask: Ints) -> Floats:
        """Return each token's vector."""
        states = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._norm(states, "embeddings")
        padding = np.where(mask, np.float32(0), np.float32(-1e4))[:, None, None, :]
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            states = self._add(states, self._attend(states, padding, layer), f"{layer}.attention.output")
            states = self._add(states, _gelu(self._dense(states, f"{layer}.intermediate.dense")), f"{layer}.output")
        return states

    def _attend(self, states: Floats, padding: Floats, layer: str) -> Floats:
        by_head = (*states.shape[:2], self._config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(states, f"{layer}.attention.self.{part}").reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5 + padding
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(states.shape)

    def _add(self, states: Floats, update: Floats, name: str) -> Floats:
        return self._norm(states + self._dense(update, f"{name}.dense"), name)

    def _dense(self, states: Floats, name: str) -> Floats:
        rows = states.reshape(-1, states.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return rows.reshape(*states.shape[:2], -1)

    def _norm(self, states: Floats, name: str) -> Floats:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        scaled: Floats = (states - states.mean(axis=-1, keepdims=True)) / spread
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(values: Floats) -> Floats:
    gate: Floats = np.tanh(0.7978846 * values * (1 + 0.044715 * values * values))
    return 0.5 * values * (1 + gate)


def _mapped(path: Path) -> dict[str, Floats]:
    raw = np.asarray(np.memmap(path, np.uint8, "r"))
    start = _HEADER_BYTES + int.from_bytes(raw[:_HEADER_BYTES].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(raw[_HEADER_BYTES:start].tobytes()).items():
        if entry.get("dtype") == "F32":
            first, last = entry["data_offsets"]
            tensors[name] = raw[start + first : start + last].view("<f4").reshape(entry["shape"])
    # A file need not align its numbers, and multiplying unaligned ones is many times slower.
    return {
        name: values if "embeddings" in name else np.require(values, requirements="A")
        for name, values in tensors.items()
    }

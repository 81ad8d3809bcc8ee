"""Turn SmolLM2's published files into one GGUF file, with numpy alone."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
QUANTISATION = gguf.GGMLQuantizationType.Q8_0
HEADER_LENGTH_BYTES = 8


def convert(source: Path, target: Path) -> Iterator[float]:
    """Write the model in `source` to `target` a tensor at a time, yielding the share that is done."""
    config = _read_json(source / "config.json")
    tensors = _map_tensors(source / "model.safetensors")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, source, config)
    for name, bits in tensors.items():
        kind = QUANTISATION if bits.ndim > 1 else gguf.GGMLQuantizationType.F32
        size = int(np.prod(gguf.quant_shape_to_byte_shape(bits.shape, kind)))
        stored_name = names[name.removesuffix(".weight")] + ".weight"
        writer.add_tensor_info(stored_name, bits.shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (name, bits) in enumerate(tensors.items(), 1):
        writer.write_tensor_data(_encode(name, bits, config))
        yield done / len(tensors)
    writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _map_tensors(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Map the bfloat16 tensors of a safetensors file as raw bits, since numpy has no such type."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(HEADER_LENGTH_BYTES), "little")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    if any(entry["dtype"] != "BF16" for entry in header.values()):
        raise ValueError("The weights are not bfloat16.")
    data = np.memmap(path, mode="r", offset=HEADER_LENGTH_BYTES + length)
    return {
        name: data[slice(*entry["data_offsets"])].view(np.uint16).reshape(entry["shape"])
        for name, entry in header.items()
    }


def _encode(name: str, bits: NDArray[np.uint16], config: dict[str, Any]) -> NDArray[Any]:
    weights = np.left_shift(np.asarray(bits), 16, dtype=np.uint32).view(np.float32)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}.get(name.split(".")[-2])
    if heads:
        # llama.cpp rotates neighbouring rows of a head, where the published weights pair its two halves.
        weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    return gguf.quantize(weights, QUANTISATION) if weights.ndim > 1 else weights


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(source / "tokenizer_config.json")["chat_template"])

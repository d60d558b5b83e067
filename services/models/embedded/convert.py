"""Turns SmolLM2's published weights into an 8-bit GGUF file that llama.cpp can run."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from ..chat import OnProgress, Progress
from .weights import mapped_tensors

_Q8 = gguf.GGMLQuantizationType.Q8_0


def convert_to_gguf(source: Path, target: Path, name: str, on_progress: OnProgress) -> None:
    config = _json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    _describe_network(writer, config)
    _describe_tokenizer(writer, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for published_name, weights in _tensors(source / "model.safetensors", on_progress):
        if published_name.endswith("q_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_attention_heads"])
        elif published_name.endswith("k_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_key_value_heads"])
        tensor_name = names.get_name(published_name, try_suffixes=(".weight",))
        assert tensor_name is not None, published_name
        if weights.ndim == 1:
            writer.add_tensor(tensor_name, weights)
        else:
            writer.add_tensor(tensor_name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with target.open("r+b") as written:
        os.fsync(written.fileno())


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _json(source / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json(source / "tokenizer_config.json")["chat_template"])


def _tensors(path: Path, on_progress: OnProgress) -> Iterator[tuple[str, np.ndarray]]:
    """Each tensor as float32. numpy has no bfloat16, which is the top half of a float32."""
    tensors = mapped_tensors(path)
    for done, (name, halves) in enumerate(tensors.items()):
        on_progress(Progress("Preparing the embedded model", done, len(tensors)))
        yield name, (halves.astype(np.uint32) << 16).view(np.float32)


def _interleave_rotary_halves(weights: np.ndarray, heads: int) -> np.ndarray:
    """The published layout rotates each head's two halves; llama.cpp rotates neighbouring rows."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).transpose(0, 2, 1, 3).reshape(rows, columns)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())

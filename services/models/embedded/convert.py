"""Turns a shipped model's published weights into a GGUF file that llama.cpp can run.

It holds a few megabytes at a time, and a conversion that was interrupted goes on at the tensor where it stopped.
"""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np

from ..chat import OnProgress, Progress
from .shipped import Shipped

_Type = gguf.GGMLQuantizationType
_ROWS_AT_ONCE = 256


class _Tensor(NamedTuple):
    """Locates a tensor in a safetensors file, where it is stored as bfloat16."""

    name: str
    file: Path
    offset: int
    shape: tuple[int, ...]
    target_type: _Type

    @property
    def target_size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.shape, self.target_type))


def convert_to_gguf(source: Path, target: Path, model: Shipped, on_progress: OnProgress) -> None:
    config = _json(source / "config.json")
    tensors = [each for file in sorted(source.glob("*.safetensors")) for each in _tensors(file, model)]
    header = _header(source, config, model, tensors)
    with target.open("a+b") as out:
        out.seek(0)
        if out.read(len(header)) != header:
            out.truncate(0)
            out.write(header)
        start, written = len(header), out.seek(0, os.SEEK_END)
        for done, tensor in enumerate(tensors):
            end = start + _padded(tensor.target_size)
            if written < end:
                on_progress(Progress(f"Preparing {model.name}", done, len(tensors)))
                out.truncate(start)
                out.writelines(gguf.quantize(rows, tensor.target_type).tobytes() for rows in _rows(tensor, config))
                out.write(bytes(end - start - tensor.target_size))
                out.flush()
                os.fsync(out.fileno())
            start = end


def _header(source: Path, config: dict[str, Any], model: Shipped, tensors: list[_Tensor]) -> bytes:
    writer = gguf.GGUFWriter(path := source / "header.gguf", config["model_type"])
    writer.add_name(model.name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{model.quantisation}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, source, config, model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        assert name is not None, tensor.name
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), tensor.target_size, tensor.target_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    header = path.read_bytes()
    return header.ljust(_padded(len(header)), b"\0")


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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
    writer.add_rope_dimension_count(_head_size(config))


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any], model: Shipped) -> None:
    tokenizer = _json(source / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)

    def kind(text: str) -> gguf.TokenType:
        if text not in added:
            return gguf.TokenType.NORMAL
        return gguf.TokenType.CONTROL if added[text]["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(model.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(list(map(kind, tokens)))
    writer.add_token_merges([" ".join(pair) if type(pair) is list else pair for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := _json(source / "tokenizer_config.json").get("chat_template"):
        writer.add_chat_template(template)


def _tensors(path: Path, model: Shipped) -> Iterator[_Tensor]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        index = json.loads(file.read(length))
    index.pop("__metadata__", None)
    for name, entry in index.items():
        assert entry["dtype"] == "BF16", name
        # The embeddings also give the output, which suffers most from rounding.
        kind = "F32" if len(entry["shape"]) == 1 else "Q8_0" if "embed_tokens" in name else model.quantisation
        yield _Tensor(name, path, 8 + length + entry["data_offsets"][0], tuple(entry["shape"]), _Type[kind])


def _rows(tensor: _Tensor, config: dict[str, Any]) -> Iterator[np.ndarray]:
    """Yield a tensor's rows as float32. numpy has no bfloat16, which is the top half of a float32."""
    is_rotary, columns = tensor.name.endswith(("q_proj.weight", "k_proj.weight")), tensor.shape[-1]
    count, step = math.prod(tensor.shape[:-1]), _head_size(config) if is_rotary else _ROWS_AT_ONCE
    with tensor.file.open("rb") as file:
        file.seek(tensor.offset)
        for first in range(0, count, step):
            halves = np.frombuffer(file.read(2 * columns * min(step, count - first)), "<u2").reshape(-1, columns)
            rows = (halves.astype(np.uint32) << 16).view(np.float32)
            # The published layout rotates the two halves of a head, and llama.cpp rotates neighbouring rows.
            yield rows.reshape(2, -1, columns).transpose(1, 0, 2).reshape(-1, columns) if is_rotary else rows


def _head_size(config: dict[str, Any]) -> int:
    return config["hidden_size"] // config["num_attention_heads"]


def _padded(size: int) -> int:
    return gguf.GGUFWriter.ggml_pad(size, gguf.GGUF_DEFAULT_ALIGNMENT)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())

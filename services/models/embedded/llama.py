"""Loads a GGUF file into llama.cpp, which serves it on a loopback port."""

import os
from pathlib import Path
from typing import Any

from ..chat import ModelError
from .model_file import ModelFile

# A small model can repeat itself for ever. A block's own max_tokens may be higher.
DEFAULT_REPLY_TOKENS = 1024


def serve(path: Path, file: ModelFile, context: int, name: str, key: str) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        hint = " Install it with: sudo apt install libgomp1" if "libgomp" in str(error) else ""
        raise ModelError(f"llama.cpp cannot start: {error}.{hint}") from error
    params = xllamacpp.CommonParams()  # pyright: ignore[reportAttributeAccessIssue]
    params.model.path = str(path)
    params.model_alias = {name}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_predict = context, DEFAULT_REPLY_TOKENS
    params.chat_template = file.template
    params.n_parallel = 1
    params.cache_ram_mib = 1024
    params.warmup = params.ui = False
    params.verbosity = 1
    if threads := os.environ.get("PROMPTBLOCKS_THREADS"):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    try:
        return xllamacpp.Server(params)  # pyright: ignore[reportAttributeAccessIssue]
    except RuntimeError as error:
        raise ModelError(f"llama.cpp could not load {path}. It may be cut off, or too large for the memory.") from error

"""Opens DETR without timm, which needs torchvision. Its ResNet-50 is the one in transformers, under other names."""

import json
import re
from pathlib import Path
from typing import Any

import transformers
from safetensors.torch import load_file

from ....common.errors import UserError
from .loading import pretrained

_BACKBONE = "model.backbone.conv_encoder.model."
_PARTS = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}


def needs_timm(folder: Path) -> bool:
    config = json.loads((folder / "config.json").read_bytes())
    wanted = {"model_type": "detr", "backbone": "resnet50", "dilation": False}
    return wanted.items() <= config.items() and config.get("use_timm_backbone", True)


def detr_pipeline(folder: Path) -> Any:
    backbone = transformers.ResNetConfig(out_features=["stage1", "stage2", "stage3", "stage4"])  # pyright: ignore[reportCallIssue]
    config = transformers.DetrConfig.from_dict(
        json.loads((folder / "config.json").read_bytes()) | {"backbone_config": backbone}
    )
    weights = {_renamed(name): value for name, value in load_file(folder / "model.safetensors").items()}
    loaded: Any = transformers.DetrForObjectDetection.from_pretrained(
        None, config=config, state_dict=weights, output_loading_info=True
    )
    model, report = loaded
    if report["missing_keys"]:
        raise UserError(f"Its weights lack {min(report['missing_keys'])}.")
    processor = pretrained(transformers.DetrImageProcessorPil, folder)
    return transformers.pipeline("object-detection", model, image_processor=processor, device="cpu")


def _renamed(name: str) -> str:
    if not name.startswith(_BACKBONE):
        return name
    name = re.sub(r"layer(\d)\.(\d+)", lambda m: f"encoder.stages.{int(m[1]) - 1}.layers.{m[2]}", name)
    name = re.sub(r"(?<=\d\.)(conv|bn)(\d)", lambda m: f"layer.{int(m[2]) - 1}.{_PARTS[m[1]]}", name)
    name = re.sub(r"downsample\.(\d)", lambda m: f"shortcut.{_PARTS[m[1]]}", name)
    return re.sub(r"(?<=model\.)(conv|bn)1", lambda m: f"embedder.embedder.{_PARTS[m[1]]}", name)

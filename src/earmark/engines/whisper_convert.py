"""Converting Whisper from the transformers layout to CTranslate2's, without torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import SafetensorError, deserialize, safe_open
from safetensors.numpy import load_file

from earmark.errors import BadInput

Tensors = dict[str, NDArray[np.floating]]
UNREADABLE = (KeyError, TypeError, ValueError, OSError, SafetensorError)
TIMESTAMPS = [f"<|{step * 0.02:.2f}|>" for step in range(1501)]


def convert(source: Path, files: list[Path], target: Path) -> None:
    """Convert the model in `source`, whose weights are in the safetensors `files`, into `target`."""
    try:
        tensors = _read(files)
        spec = _specify(source, tensors)
        spec.validate()
    except UNREADABLE as error:
        raise BadInput(
            f"{source} is no whole Whisper model in float32, float16 or bfloat16 ({type(error).__name__}: {error}). "
            "Save the model and its processor again with `save_pretrained`, into an empty folder."
        ) from None
    # OpenAI's weights were trained in float16, so that format is lossless for them. It may not be for a fine-tune.
    lossless = all(np.array_equal(tensor, tensor.astype(np.float16)) for tensor in tensors.values())
    spec.optimize(quantization="float16" if lossless else "float32")
    spec.save(str(target))


def agree(files: list[Path], others: list[Path]) -> bool:
    """Return whether `others` are readable and agree with `files` on every tensor that both hold."""
    try:
        tensors = _read(files)
        return all(np.array_equal(tensors.get(name, t), t) for other in others for name, t in _read([other]).items())
    except UNREADABLE:
        return False


def _read(files: list[Path]) -> Tensors:
    return {name.removeprefix("model."): tensor for file in files for name, tensor in _load(file).items()}


def _load(file: Path) -> Tensors:
    with safe_open(file, "numpy") as opened:
        names = opened.keys()
        if all(opened.get_slice(name).get_dtype() != "BF16" for name in names):
            return load_file(file)
    tensors = {}
    for name, stored in deserialize(file.read_bytes()):
        if stored["dtype"] == "BF16":
            # numpy has no bfloat16, which is the upper half of a float32.
            flat = (np.frombuffer(stored.pop("data"), "<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            flat = np.frombuffer(stored["data"], {"F16": "<f2", "F32": "<f4"}[stored["dtype"]])
        tensors[name] = flat.reshape(stored["shape"])
    return tensors


def _specify(source: Path, tensors: Tensors) -> WhisperSpec:
    config, generation, tokenizer = (
        json.loads((source / f"{name}.json").read_bytes()) for name in ("config", "generation_config", "tokenizer")
    )
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    _fill(spec, tensors)

    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = sorted(ids, key=ids.get)
    # Older tokenizer files leave the timestamp tokens out.
    spec.register_vocabulary(vocabulary + TIMESTAMPS[: config["vocab_size"] - len(vocabulary)])
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or upper_half
    return spec


def _fill(spec: WhisperSpec, tensors: Tensors) -> None:
    def linear(target: Any, *names: str) -> None:
        weights = [tensors[f"{name}.weight"] for name in names]
        # Key projections have no bias, and are fused with projections that have one.
        biases = [
            tensors.get(f"{name}.bias", np.zeros(len(w), w.dtype)) for name, w in zip(names, weights, strict=True)
        ]
        target.weight, target.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def attention(target: Any, name: str, *fusions: str) -> None:
        for projection, letters in zip(target.linear, fusions, strict=False):
            linear(projection, *(f"{name}.{letter}_proj" for letter in letters))
        linear(target.linear[-1], f"{name}.out_proj")
        norm(target.layer_norm, f"{name}_layer_norm")

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = tensors[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{side}.layers.{index}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = tensors["decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = tensors.get("proj_out.weight", tensors["decoder.embed_tokens.weight"])

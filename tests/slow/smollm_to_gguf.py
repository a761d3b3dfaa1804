#!/usr/bin/env python3
"""Download a SmolLM2 model and convert it for llama.cpp, without PyTorch.

pip install gguf huggingface_hub
smollm_to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct smol.gguf
micromamba create -y -p llama -c conda-forge 'llama.cpp=*=cpu*'
llama/bin/llama-server -m smol.gguf --host 127.0.0.1 --port 8081 -c 8192 --jinja --offline
"""

import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

NORMAL = 1
CONTROL = 3


def read_json(model: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(model, f"{name}.json")).read_bytes())


def write_shape(out: gguf.GGUFWriter, config: Any) -> None:
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def write_tokenizer(out: gguf.GGUFWriter, model: str) -> None:
    tokenizer = read_json(model, "tokenizer")
    vocabulary = tokenizer["model"]["vocab"]
    merges = tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([CONTROL if token in special else NORMAL for token in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    out.add_add_bos_token(False)
    out.add_chat_template(read_json(model, "tokenizer_config")["chat_template"])


def tensors(model: str) -> Iterator[tuple[str, Any]]:
    """Yields each bfloat16 tensor of the model, widened to float32."""
    raw = np.memmap(hf_hub_download(model, "model.safetensors"), mode="r")
    body = 8 + struct.unpack("<Q", bytes(raw[:8]))[0]
    for name, entry in json.loads(bytes(raw[8:body])).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}; only BF16 is handled")
        start, end = entry["data_offsets"]
        halves = np.asarray(raw[body + start : body + end]).view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def main(model: str, path: str) -> None:
    config = read_json(model, "config")
    out = gguf.GGUFWriter(path, "llama")
    write_shape(out, config)
    write_tokenizer(out, model)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    for name, tensor in tensors(model):
        if heads := rotary_heads.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each rotary head.
            tensor = (
                tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        target = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            out.add_tensor(target, tensor)
        else:
            q8 = gguf.GGMLQuantizationType.Q8_0
            out.add_tensor(target, gguf.quants.quantize(tensor, q8), raw_dtype=q8)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])

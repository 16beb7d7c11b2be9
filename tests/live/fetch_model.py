"""Download a model from Hugging Face and write it as GGUF: fetch_model.py NAME OUT.

Knows the two families that the live tests use: SmolLM2 (Llama) and MiniLM (BERT).
"""

import json
import re
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download


def tensors(path):
    """Yield each weight as float32. numpy has no bfloat16, so the file is read directly."""
    data = np.memmap(path, mode="r")
    size = int(data[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(data[8 : 8 + size])).items():
        if entry.get("dtype") not in ("BF16", "F32"):
            continue
        start, end = (8 + size + at for at in entry["data_offsets"])
        raw = data[start:end]
        if entry["dtype"] == "BF16":
            raw = raw.view("<u2").astype("<u4") << 16
        yield name, np.asarray(raw.view("<f4")).reshape(entry["shape"])


def describe_llama(out, config, tokenizer, folder):
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(json.loads((folder / "tokenizer_config.json").read_text())["chat_template"])


def describe_bert(out, config):
    out.add_layer_norm_eps(config["layer_norm_eps"])
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)
    out.add_token_type_count(config["type_vocab_size"])
    out.add_tokenizer_model("bert")


def word_piece(token):
    """llama.cpp marks the start of a word, where BERT marks the rest."""
    if re.fullmatch(r"\[.*\]", token):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


def interleave(weight, heads):
    """Order rows for llama.cpp's rotary embedding, which pairs neighbours."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def convert(folder, path):
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    family = config["model_type"]
    out = gguf.GGUFWriter(path, family)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    if family == "llama":
        describe_llama(out, config, tokenizer, folder)
    else:
        describe_bert(out, config)
        tokens = [word_piece(token) for token in tokens]
    out.add_token_list(tokens)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config["num_hidden_layers"])
    for name, weight in tensors(folder / "model.safetensors"):
        if name.startswith("pooler."):
            continue
        if name.endswith("q_proj.weight"):
            weight = interleave(weight, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            weight = interleave(weight, config["num_key_value_heads"])
        kind = gguf.GGMLQuantizationType["Q8_0" if family == "llama" and weight.ndim == 2 else "F32"]
        out.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), gguf.quantize(weight, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    name, path = sys.argv[1], Path(sys.argv[2])
    partial = path.with_suffix(".partial")
    convert(Path(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])), partial)
    partial.rename(path)

"""Write a Hugging Face model of the SmolLM2 family as the file that llama.cpp reads: to_gguf.py FOLDER FILE"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (gives NumPy the weights' bfloat16)
import numpy as np
from safetensors.numpy import load_file

folder, out = Path(sys.argv[1]), gguf.GGUFWriter(sys.argv[2], "llama")
config, tokenizer = (json.loads((folder / f"{name}.json").read_text()) for name in ("config", "tokenizer"))
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads["q_proj"])
out.add_head_count_kv(heads["k_proj"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

numbers, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
tokens = sorted(numbers, key=numbers.get)
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)

names, small = (
    gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
    gguf.GGMLQuantizationType.Q8_0,
)
for name, stored in load_file(folder / "model.safetensors").items():
    weights = stored.astype(np.float32)
    if count := heads.get(
        name.split(".")[-2]
    ):  # llama.cpp rotates neighbours, where Transformers rotates halves
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    own = names.get_name(name, try_suffixes=[".weight"])
    if weights.ndim == 1:
        out.add_tensor(own, weights)
    else:
        out.add_tensor(own, gguf.quantize(weights, small), raw_dtype=small)
out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()

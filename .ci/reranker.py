"""Writes a BERT cross-encoder from the Hugging Face Hub as an ONNX model folder: reranker.py NAME FOLDER.

Some mirrors of the Hub serve only a model's safetensors weights. This lays the same weights out as a graph, without PyTorch.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

name, folder = sys.argv[1], Path(sys.argv[2])
(folder / "onnx").mkdir(parents=True, exist_ok=True)
for file in ["config.json", "tokenizer.json", "tokenizer_config.json"]:
    shutil.copyfile(hf_hub_download(name, file), folder / file)
config = json.loads((folder / "config.json").read_text())
weights = load_file(hf_hub_download(name, "model.safetensors"))
nodes, constants = [], []


def constant(array):
    constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(constants)}"))
    return constants[-1].name


def op(kind, *inputs, output=None, **attributes):
    nodes.append(helper.make_node(kind, inputs, [output or f"n{len(nodes)}"], **attributes))
    return nodes[-1].output[0]


def dense(x, layer, output=None):
    product = op("MatMul", x, constant(weights[f"{layer}.weight"].T))
    return op("Add", product, constant(weights[f"{layer}.bias"]), output=output)


def add_and_norm(x, y, layer):
    scale, bias = (constant(weights[f"{layer}.LayerNorm.{part}"]) for part in ["weight", "bias"])
    return op("LayerNormalization", op("Add", x, y), scale, bias, epsilon=config["layer_norm_eps"])


def embedded(table, ids):
    return op("Gather", constant(weights[f"bert.embeddings.{table}_embeddings.weight"]), ids)


length = op("Gather", op("Shape", "input_ids"), constant(1))
positions = embedded("position", op("Range", constant(0), length, constant(1)))
tokens = op("Add", embedded("word", "input_ids"), embedded("token_type", "token_type_ids"))
hidden = add_and_norm(tokens, positions, "bert.embeddings")
mask = op("Cast", "attention_mask", to=TensorProto.INT32)
for index in range(config["num_hidden_layers"]):
    layer = f"bert.encoder.layer.{index}"
    qkv = [dense(hidden, f"{layer}.attention.self.{part}") for part in ["query", "key", "value"]]
    heads = op("MultiHeadAttention", *qkv, "", mask, domain="com.microsoft", num_heads=config["num_attention_heads"])
    hidden = add_and_norm(dense(heads, f"{layer}.attention.output.dense"), hidden, f"{layer}.attention.output")
    inner = op("Gelu", dense(hidden, f"{layer}.intermediate.dense"), domain="com.microsoft")
    hidden = add_and_norm(dense(inner, f"{layer}.output.dense"), hidden, f"{layer}.output")
dense(op("Tanh", dense(op("Gather", hidden, constant(0), axis=1), "bert.pooler.dense")), "classifier", "logits")

inputs = [
    helper.make_tensor_value_info(each, TensorProto.INT64, ["batch", "length"])
    for each in ["input_ids", "attention_mask", "token_type_ids"]
]
outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1])]
opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
graph = helper.make_graph(nodes, name, inputs, outputs, constants)
onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "onnx/model.onnx")
quantize_dynamic(
    folder / "onnx/model.onnx",
    folder / "onnx/model_quantized.onnx",
    per_channel=True,
    reduce_range=True,
    extra_options={"DefaultTensorType": TensorProto.FLOAT},
)

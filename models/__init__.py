"""Networks, tokenizers, the trainer, stored weights, and their export to ONNX Runtime."""

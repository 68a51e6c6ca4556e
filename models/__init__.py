"""Networks, tokenizers, the trainer, stored weights, and their export to ONNX Runtime."""

import os

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

"""The layout in which ONNX Runtime's MatMulNBits takes an int8 matrix."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def block_size(columns: int) -> int:
    return math.gcd(columns, 128)


def pack(weight: NDArray[Any], scale: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Unsigned bytes (rows, blocks, block size) with 128 as zero, and a scale for each block."""
    rows, columns = weight.shape
    packed = (weight.view(np.uint8) ^ 0x80).reshape(rows, -1, block_size(columns))
    return packed, scale[:, None].repeat(packed.shape[1], 1)

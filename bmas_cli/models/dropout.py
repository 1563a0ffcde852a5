"""Dropout for training on a CPU, where drawing torch's own masks takes longer than the layers do."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def _dropout(values: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or not 0 < p < 1:
        return functional.dropout(values, p, training, inplace)
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: values.numel()].view(values.shape) >= round(p * 65535) - 32768
    return values * kept.to(values.dtype).div_(1 - p)


class QuickDropout(TorchFunctionMode):
    """Inside it, one random number decides on four values."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_dropout if func is functional.dropout else func)(*args, **kwargs or {})

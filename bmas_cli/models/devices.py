"""Choosing between the CPU and CUDA."""

import ctypes
import sys

from bmas_cli.errors import UsageError


def _has_cuda() -> bool:
    try:  # importing torch takes over a second, and without a driver there is no need to ask it
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def has_bfloat16(device: str) -> bool:
    """Whether the device multiplies in bfloat16 natively. Emulation is slower than float32."""
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def is_out_of_memory(error: RuntimeError) -> bool:
    """Whether a GPU is full. Only torch's allocator has a type for it; the driver, cuBLAS and cuDNN have words."""
    import torch

    signs = "out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED"
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def choose_device(device: str) -> str:
    """cpu or cuda, for a `--device` of auto, cpu or cuda."""
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"unknown device {device!r}; use auto, cpu or cuda")
    if device != "cpu" and _has_cuda():
        return "cuda"
    if device == "cuda":
        raise UsageError(
            "--device cuda, but torch finds no GPU; check `nvidia-smi` and torch's build, or use --device cpu"
        )
    return "cpu"

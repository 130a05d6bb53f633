"""Sets up the processor or GPU, and picks its quickest number format."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from steps.chain.model.training_task import Precision
from utils.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def open_device(use_gpu: bool) -> torch.device:
    if use_gpu and not torch.cuda.is_available():
        raise UserError("PyTorch finds no GPU here: use --use-gpu false, or a CUDA build of PyTorch on a GPU node")
    # By default glibc hands large blocks back to the system, and every batch pays for their page faults again.
    for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 1 << 30)
    torch.set_flush_denormal(True)
    return torch.device("cuda" if use_gpu else "cpu")


def number_format(device: torch.device, precision: Precision) -> torch.dtype:
    """bfloat16 only where the hardware multiplies it: emulation is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native and precision == "auto" else torch.float32


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Not differentiable. In float32, NumPy's OpenBLAS is twice as quick as PyTorch's MKL on AMD processors.

    With several threads that gain is lost, since each library's idle threads spin while the other's work.
    """
    if left.is_cpu and left.dtype == torch.float32 and torch.get_num_threads() == 1:
        return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())
    return left @ right


def differentiable(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """`function.apply`, without its bookkeeping where no gradient is wanted."""

    def call(*arguments: Any) -> Any:
        if torch.is_grad_enabled():
            return function.apply(*arguments)
        return function.forward(torch.autograd.function.FunctionCtx(), *arguments)

    return call

"""Where models run, in what precision, and how they get memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> torch.dtype | None:
    """The half-precision type for matrix products, or None on a CPU."""
    if choose_device().type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


@contextmanager
def inference() -> Iterator[None]:
    # no_grad rather than inference_mode, because PPLM differentiates through its cache.
    # float16 is left out: T5 overflows in it, and PPLM's gradients vanish.
    half = mixed_precision() is torch.bfloat16
    with torch.no_grad(), torch.autocast(choose_device().type, torch.bfloat16, enabled=half):
        yield


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep freed blocks in the process until the work ends.

    glibc hands every large tensor back to the kernel, and faulting its pages in again at each
    step takes about as long as the step's arithmetic.
    """
    if platform.libc_ver()[0] != "glibc" or choose_device().type != "cpu":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The values that glibc's own tuning reaches in a process that uses large blocks.
        libc.mallopt(_M_MMAP_MAX, 65536)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)

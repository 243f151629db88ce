"""The one way in which this package compiles a kernel."""

import os
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from platformdirs import user_cache_path

from core.fingerprint import fingerprint

_CACHE = Path(os.environ.get("CONFORMETRY_CACHE_DIR") or user_cache_path("conformetry"))
_DECORATING = Lock()


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba reads this as a function is decorated. Its own place for the cache fails on a
    # read-only install, and it would keep a kernel whose callee has changed in another file.
    with _DECORATING:
        numba.config.CACHE_DIR = str(_CACHE / "kernels" / fingerprint(function.__module__))
        return cast(Function, numba.njit(error_model="numpy", **options)(function))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the machine code on disk. The kernel releases the GIL."""
    return _compile(function, nogil=True, cache=True)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be regrouped, which lets the compiler vectorise them."""
    return _compile(function, nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"})


def bare_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return _compile(function, nogil=True, cache=True, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step that only kernels call, into its callers. It makes and returns no array."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _compile(function, forceinline=True, _nrt=False, **wrappers)


@kernel
def aligned(size: int, dtype: Any) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no SIMD row straddles two."""
    array = np.empty(size + 16, dtype)
    skip = (64 - np.int64(array.ctypes.data & 63)) % 64 // array.itemsize
    return array[skip : skip + size]


def read_only(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A contiguous, read-only view, so that mapped and ordinary arrays share one compilation."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view

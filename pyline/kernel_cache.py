"""The disk cache of compiled kernels. A file that is damaged, or cannot be written, costs one compilation."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from pyline.errors import InputError
from pyline.files import atomic_path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _CheckedFiles:
    """One file for each signature and processor: a checksum, and then the compiled code."""

    def __init__(self, folder: str, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]
        return Path(self._folder, f"{self._stem}.{digest}.nbc")

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(code) if hashlib.sha256(code).digest() == checksum else None

    def save(self, key: Any, compiled: Any) -> None:
        code = dumps(compiled)
        with atomic_path(self._path(key)) as path:
            path.write_bytes(hashlib.sha256(code).digest() + code)


class KernelCache(FunctionCache):
    """numba's cache in numba's folder, with files that are checked before they are loaded."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self.cache_path, self._impl.filename_base)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, InputError):
            super().save_overload(sig, data)

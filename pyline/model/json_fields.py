"""Reading a JSON object so that every field is either understood or refused by name."""

from __future__ import annotations

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from numbers import Real
from pathlib import Path
from typing import Any

from pyline.errors import InputError, UnsupportedError

_REQUIRED: Any = object()
_REMARKS = frozenset({"$schema", "description", "comment"})
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", Real: "a number"}


class Fields:
    """One object of a document; `where` says which, for messages. File names count from `folder`."""

    def __init__(self, content: Any, where: str, folder: Path) -> None:
        if not isinstance(content, dict):
            raise InputError(f"{where} must be an object, not {reprlib.repr(content)}")
        self.where, self.folder = where, folder
        self._unread = dict(content)
        self._asked: list[str] = []
        self._parts: list[Fields] = []

    def has(self, key: str, kind: type = object) -> bool:
        self._asked.append(key)
        return self._unread.get(key) is not None and isinstance(self._unread[key], kind)

    def take(self, key: str, kind: type = object, default: Any = _REQUIRED) -> Any:
        self._asked.append(key)
        value = self._unread.pop(key, None)
        if value is None:
            if default is _REQUIRED:
                raise InputError(f"{self.where} lacks the field {key!r}")
            return default
        if kind is Real and value == "Infinity":  # JSON has no such number
            return inf
        if not isinstance(value, kind) or (kind is Real and isinstance(value, bool)):
            raise InputError(f"{key!r} of {self.where} must be {_KINDS[kind]}, not {reprlib.repr(value)}")
        return value

    def number(self, key: str, default: Any = _REQUIRED) -> Any:
        return self.take(key, Real, default)

    def kind(self, known: Iterable[str]) -> str:
        """Return the object's type, spelled as in `known` if it is one of those in any letter case."""
        text = self.take("type", str).strip()
        return next((name for name in known if name.lower() == text.lower()), text)

    def part(self, key: str, *, required: bool = False) -> Fields:
        """Return the object under `key`; an absent one is empty."""
        return self._adopt(self.take(key, dict, _REQUIRED if required else {}), f"{key!r} of {self.where}")

    def parts(self, key: str) -> list[Fields]:
        """Return the objects listed under `key`."""
        items = enumerate(self.take(key, list), 1)
        return [self._adopt(item, f"item {position} in {key!r} of {self.where}") for position, item in items]

    def listed(self, key: str) -> Fields:
        """Return the list under `key` as an object, whose keys are the positions."""
        items = enumerate(self.take(key, list), 1)
        return self._adopt({str(position): item for position, item in items}, f"{key!r} of {self.where}")

    def _adopt(self, content: Any, where: str) -> Fields:
        self._parts.append(Fields(content, where, self.folder))
        return self._parts[-1]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._unread))

    @contextmanager
    def located(self) -> Iterator[None]:
        """Say where in the document an error of the block arose."""
        try:
            yield
        except InputError as error:
            raise InputError(str(error) if self.where in str(error) else f"{self.where}: {error}") from None

    def refuse_unread(self) -> None:
        """Raise if any field, here or deeper, says something and was not read."""
        for key, value in self._unread.items():
            if key not in _REMARKS and value is not None and value is not False and value not in ({}, []):
                close = difflib.get_close_matches(str(key), self._asked, n=1, cutoff=0.8)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise UnsupportedError(f"pyline does not support the field {key!r} of {self.where}{hint}")
        for part in self._parts:
            part.refuse_unread()

"""A digest of any Python value that is the same in every process.

A repr shortens large arrays. A pickle holds line numbers, addresses, the order of sets and a random
id for each class of the calling script. So neither can tell whether a detector has changed.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, Self

import cloudpickle
import numpy as np

# Python keeps these on a class for its own ends, or fills them in when the class is pickled.
_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__"}
_BOOKKEEPING |= {"__slotnames__", "_abc_impl", "__annotations__"}


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    texts: tuple[str, ...]
    """The strings and paths within the value, those in its code too."""

    @classmethod
    def of(cls, value: Any) -> Self:
        walk = _Walk()
        walk.add(value)
        return cls(walk.hash.hexdigest(), tuple(walk.texts))


class _Walk:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.texts: dict[str, None] = {}
        # The objects are kept, so that no later one gets the same id.
        self._seen: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> None:
        self.hash.update(f"<{type(value).__name__}>".encode())
        if isinstance(value, str | PurePath):
            self.texts[str(value)] = None
            self.hash.update(ascii(str(value)).encode())
        elif value is None or value is ... or type(value) in (bool, int, float, complex):
            self.hash.update(repr(value).encode())
        elif isinstance(value, bytes | bytearray):
            self.hash.update(b"%d " % len(value) + value)
        elif isinstance(value, set | frozenset):
            members = sorted(map(Fingerprint.of, value), key=lambda member: member.digest)
            self.texts |= dict.fromkeys(text for member in members for text in member.texts)
            self.hash.update(repr([member.digest for member in members]).encode())
        elif isinstance(value, tuple):
            self._add_all(len(value), *value)
        elif id(value) in self._seen:
            self.hash.update(b"seen %d" % self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._add_all(*_parts(value))

    def _add_all(self, *values: Any) -> None:
        for value in values:
            self.add(value)


def _parts(value: Any) -> tuple[Any, ...]:
    """What an object is made of."""
    if type(value) is list:
        return (tuple(value),)
    if type(value) is dict:
        return (tuple(value.items()),)
    if isinstance(value, np.ndarray):
        content = (
            value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        )
        return repr(value.dtype).encode(), value.shape, content
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        flat = value.detach().cpu().to_dense().contiguous().reshape(-1)
        return repr(value.dtype).encode(), tuple(value.shape), flat.view(torch.uint8).numpy()
    if isinstance(value, ModuleType):
        return (value.__name__.encode(),)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, repr((value.co_names, value.co_varnames)).encode()
    if isinstance(value, type | FunctionType) and _is_importable(value):
        # Its module is a file, which is watched.
        return (f"{value.__module__} {value.__qualname__}".encode(),)
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in sorted(_names_in(value.__code__))}
        return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, used
    if isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
        return value.__bases__, dict(sorted(own.items()))
    reduce = cloudpickle.Pickler.dispatch_table.get(type(value))
    recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(recipe, str):
        return (recipe.encode(),)
    return tuple(list(part) if isinstance(part, Iterator) else part for part in recipe)


def _is_importable(value: Any) -> bool:
    if value.__module__ == "builtins":
        return True
    found: Any = sys.modules.get(value.__module__) if value.__module__ != "__main__" else None
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def _names_in(code: CodeType) -> set[str]:
    """The global variables that code may use."""
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    loads = (
        each for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    return {each.argval for each in loads}.union(*inner)

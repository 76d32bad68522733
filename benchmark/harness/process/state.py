"""A detector's state: the object, and the variables of the user's module and of its classes.

The module itself is imported anew in each process, so its code is no part of the state.
"""

import inspect
import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from types import ModuleType
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

_Variables: TypeAlias = dict[tuple[str, str], Any]
"""Values by their class and their name. The module's own have no class."""


class StateKeeper:
    """Make it right after the module is imported."""

    def __init__(self, module: ModuleType | None) -> None:
        self._module = module
        self._at_import = self._variables()

    def capture(self, detector: Any, frozen: Sequence[str]) -> bytes:
        """Raises if the detector, or something that it has put in its module, cannot be pickled.

        Of the detector's `frozen` attributes, only the names are kept.
        """
        variables = {
            key: value
            for key, value in self._variables().items()
            if self._at_import.get(key, self) is not value or _may_change_in_place(value)
        }
        names, file = {id(getattr(detector, name)): name for name in frozen}, io.BytesIO()

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, obj: Any) -> str | None:
                return names.get(id(obj))

        (Pickler if names else cloudpickle.Pickler)(file).dump((detector, variables))
        return file.getvalue()

    def restore(self, state: bytes, frozen_part: Callable[[str], Any]) -> Any:
        """A new detector in the captured state, with the module's variables as they were then."""

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, pid: str) -> Any:
                return frozen_part(pid)

        detector, variables = Unpickler(io.BytesIO(state)).load()
        self.reset(variables)
        return detector

    def reset(self, variables: _Variables | None = None) -> None:
        wanted, owners = self._at_import | (variables or {}), dict(self._owners())
        now = self._variables()
        for owner, name in now.keys() - wanted.keys():
            delattr(owners[owner], name)
        for (owner, name), value in wanted.items():
            if now.get((owner, name), self) is not value:
                setattr(owners[owner], name, value)

    def _owners(self) -> Iterator[tuple[str, Any]]:
        if self._module is None:
            return
        yield "", self._module
        for name, value in list(vars(self._module).items()):
            is_own_class = isinstance(value, type) and value.__module__ == self._module.__name__
            if is_own_class and not issubclass(value, Enum):
                yield name, value

    def _variables(self) -> _Variables:
        return {
            (owner, name): value
            for owner, holder in self._owners()
            for name, value in vars(holder).items()
            if not name.startswith("__") and not _is_code(value)
        }


def _is_code(value: Any) -> bool:
    is_descriptor = hasattr(type(value), "__get__")
    return is_descriptor or isinstance(value, type | ModuleType) or inspect.isroutine(value)


def _may_change_in_place(value: Any) -> bool:
    """A value that cannot be pickled, such as a lock, is left as the import makes it."""
    has_content = isinstance(value, np.ndarray) or hasattr(value, "__len__")
    if isinstance(value, str | bytes | tuple) or not (has_content or getattr(value, "__dict__", 0)):
        return False
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True

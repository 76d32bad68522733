"""A level of the factor `channel`, in the forms that a recipe may give it."""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ...common.errors import suggestion
from ...common.files import file_digest
from ...common.scene_settings import CLEAN
from ..channel.steps import FUNCTION, PRESETS, STEPS, check_step
from ..scene import Source, Step

Resolve: TypeAlias = Callable[[Any], Path]
_SPELLINGS = {"mu-law": "mulaw", "ulaw": "mulaw", "ogg": "vorbis"}
_OPTIONS = {option for kind in STEPS.values() for option in kind.options} | {"called"}


@dataclass(frozen=True)
class Channel:
    """run.json has it as a table with these two keys, which a recipe may also give."""

    name: str
    steps: list[dict[str, Any]]
    """Each has the step's name with its value, and then its options."""

    def __str__(self) -> str:
        return self.name

    def resolved(self) -> tuple[Step, ...]:
        """The channel's steps, with each of their files hashed."""
        steps = []
        for table in self.steps:
            (name, value), *options = table.items()
            is_file = STEPS[name].values is Source
            steps.append(
                Step(name, Source(value, file_digest(value)) if is_file else value, dict(options))
            )
        return tuple(steps)


def parse_channel(given: Any, resolve: Resolve) -> Channel:
    """Read a preset's name, a function, a table of steps in their order, or a list of those."""
    if isinstance(given, Channel):
        return given
    if isinstance(given, str) and ".py:" not in given:
        name, known = given.lower(), {CLEAN: [], **PRESETS}
        if name not in known:
            raise ValueError(f"there is no channel '{given}'.{suggestion(given, known)}")
        return Channel(name, known[name])
    if isinstance(given, str) or callable(given):
        given = {FUNCTION: given}
    if isinstance(given, list | tuple) and given:
        parts = [parse_channel(part, resolve) for part in given]
        return Channel("+".join(map(str, parts)), [step for part in parts for step in part.steps])
    if not isinstance(given, dict) or not given:
        raise ValueError(f"expected a name, a table of steps or a list of those, not {given!r}")
    own = {key: value for key, value in given.items() if key not in ("name", "steps")}
    steps = [_checked(table, resolve) for table in _one_table_each(own)]
    if given.get("steps"):
        steps = parse_channel(given["steps"], resolve).steps + steps
    name = str(given.get("name") or "+".join(map(_name, steps)) or CLEAN)
    if steps and name.lower() == CLEAN:
        raise ValueError(f"only a channel with no steps can be called '{CLEAN}'")
    return Channel(name, steps)


def _one_table_each(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    options = {key: value for key, value in table.items() if key in _OPTIONS}
    unused = dict(options)
    for name in (key for key in table if key not in options):
        own = STEPS[name].options if name in STEPS and name != FUNCTION else ["called"]
        yield {name: table[name]} | {key: unused.pop(key) for key in own if key in unused}
    if unused:
        raise ValueError(f"no step of this channel has the option '{next(iter(unused))}'")


def _checked(table: dict[str, Any], resolve: Resolve) -> dict[str, Any]:
    (name, value), *rest = table.items()
    options = dict(rest)
    if name == FUNCTION and "called" not in options:
        value, options["called"] = _file_and_name(value)
    if name == "codec" and isinstance(value, str):
        value = _SPELLINGS.get(value.lower(), value.lower())
    if name in STEPS and STEPS[name].values is Source and isinstance(value, str | Path):
        value = str(resolve(value))
    check_step(name, value, options)
    return {name: value} | options


def _file_and_name(function: Any) -> tuple[str, str]:
    if isinstance(function, str) and ".py:" in function:
        file, _, name = function.rpartition(":")
        return type(function)(file), name  # its type says where a relative path starts
    module = sys.modules.get(getattr(function, "__module__", ""))
    is_importable = module and getattr(module, getattr(function, "__name__", ""), None) is function
    if (
        not (module and is_importable and inspect.isfunction(function))
        or module.__name__ == "__main__"
    ):
        raise ValueError(
            "a function must stand at the top level of a file of its own, as in 'mine.py:distort', "
            "so that other processes can load it"
        )
    return inspect.getfile(function), function.__name__


def _name(step: dict[str, Any]) -> str:
    (name, value), *options = step.items()
    if name == FUNCTION:
        return step["called"]
    shown = Path(value).stem if STEPS[name].values is Source else value
    values = (
        f"{each:g}" if isinstance(each, float) else str(each)
        for each in (shown, *dict(options).values())
    )
    return f"{name}({','.join(values)})"

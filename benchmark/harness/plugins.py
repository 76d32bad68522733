"""From a system's spec to its detector. This runs the user's code, so only workers call it."""

import dataclasses
import importlib
import importlib.util
import inspect
import os
import pickle
import site
import sys
import sysconfig
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from ...common.errors import SedbenchError, suggestion
from ...common.files import file_digest
from ..detectors.catalogue import bundled_class
from .command import command
from .systems import System, entry_points


def detector_factory(system: System) -> Any:
    """Import the detector's code, and return its class, or the detector if it is an object."""
    kind, target, attribute = system.source
    os.chdir(system.folder)
    if system.is_bundled:
        return bundled_class(target)
    if system.pickled:
        return pickle.loads(system.pickled)
    if kind == "named":
        return entry_points()[target].load()
    if kind == "command":
        return partial(command, target)
    # The user's folder comes last, so that their files cannot hide a library.
    sys.path.append(str(system.path.parent if kind == "file" else system.folder))
    module = _import_file(system.path) if kind == "file" else importlib.import_module(target)
    if not hasattr(module, attribute):
        classes = [name for name, value in vars(module).items() if hasattr(value, "detect")]
        raise SedbenchError(f"{target} has no '{attribute}'.{suggestion(attribute, classes)}")
    return getattr(module, attribute)


def construct(factory: Any, settings: dict[str, Any]) -> Any:
    is_ready = not isinstance(factory, type) and any(
        hasattr(factory, method) for method in ("detect", "classify")
    )
    parameters = {} if is_ready else inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in settings.keys() - parameters.keys():
            raise SedbenchError(f"it has no setting '{name}'.{suggestion(name, parameters)}")
    return factory if is_ready else factory(**settings)


def settings_of(detector: Any) -> dict[str, Any]:
    return {f.name: getattr(detector, f.name) for f in dataclasses.fields(detector) if f.init}


def code_in_use(detector: Any) -> dict[str, str]:
    """Hashes of the detector's module, and of each imported module that the user may edit."""
    libraries = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    ours = __name__.split(".")[0] + "."
    paths = set()
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(path, str) or not Path(path).is_absolute() or not Path(path).is_file():
            continue
        is_editable = not path.startswith(libraries) and not name.startswith(ours)
        if (
            is_editable
            or name == type(detector).__module__
            or name.startswith(f"{ours}benchmark.detectors.")
        ):
            paths.add(path)
    return {path: file_digest(path) for path in sorted(paths)}


def _import_file(path: Path) -> Any:
    name = path.stem if not importlib.util.find_spec(path.stem.split(".")[0]) else "sedbench_plugin"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Not through the bytecode cache, which misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    # What `fit` leaves in the module's globals then travels with the detector.
    cloudpickle.register_pickle_by_value(module)
    return module

"""The entry point. Commands import what they use only when they run."""

import atexit
import gc
import importlib
import logging
import sys

from ..common.errors import SedbenchError
from .app import app

for _module in ("studies", "scoring", "analysing"):
    importlib.import_module(f".{_module}", __package__)


def main() -> None:
    # Looking for garbage among freshly imported modules, and again at exit, takes a seventh of a
    # short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("sedbench")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # A name that the terminal cannot show must not cost the results.
    sys.stdout.reconfigure(errors="backslashreplace")  # pyright: ignore[reportAttributeAccessIssue]
    try:
        app(prog_name="sedbench")
    except SedbenchError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'a file'}: {error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer --jobs or a smaller input.")

"""Finding, reading, naming and writing files."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import webencodings

from .errors import SedbenchError
from .labels import name_key
from .limits import TEXT_FILE_BYTES, check_limit

PathLike: TypeAlias = str | os.PathLike[str]

REAL_TEST = "recordings"
"""The folder of a run that has its scores on real recordings."""
FORMAT_VERSION = 1
"""Of run folders, JAMS files and saved models."""

SOURCE_FOLDER = Path(__file__).parent.parent
"""Where sedbench is installed."""

_PIECE_BYTES = 1 << 16
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir"}
# m4a, aac and wma are here so that they get an error, rather than being passed over.
_AUDIO_SUFFIX = re.compile(
    r"\.(wave?|bwf|w64|rf64|flac|ogg|oga|opus|mp[23]|aif[fc]?|au|snd|caf|sph|nist|voc|ircam|sf"
    r"|avr|paf|pvf|svx|sds|m4a|aac|wma)$",
    re.IGNORECASE,
)
_UNSAFE_IN_NAME = re.compile(
    r"[^\w\-+.,=@() ]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).", re.IGNORECASE
)


def read_text(path: PathLike) -> str:
    return "".join(read_pieces(path))


def read_pieces(path: PathLike) -> Iterator[str]:
    """The text of a UTF-8 file, or of a UTF-16 one with its byte order mark, a piece at a time."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more than the read)
            check_limit(f"{path}: size in bytes", os.fstat(file.fileno()).st_size, TEXT_FILE_BYTES)
            pieces = iter(partial(file.read, _PIECE_BYTES), b"")
            texts: Any = webencodings.iter_decode(pieces, webencodings.UTF8, errors="strict")[0]
            yield from texts
    except OSError as error:
        raise SedbenchError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SedbenchError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8, and a spreadsheet as CSV UTF-8."
        ) from None


def read_json(path: PathLike) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise SedbenchError(f"{path}: this is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise SedbenchError(f"{path}: expected a JSON object.")
    return content


def check_format(version: object, path: PathLike, newest: int = FORMAT_VERSION) -> None:
    if not isinstance(version, int):
        raise SedbenchError(f"{path}: no format version, so sedbench did not write this.")
    if version > newest:
        raise SedbenchError(
            f"{path} has format version {version}, and this sedbench reads up to "
            f"{newest}. Upgrade sedbench."
        )


def visible_files(folder: PathLike) -> Iterator[tuple[str, str]]:
    """The relative name and the path of each file below a folder, in one order on every system.

    Links are followed. Hidden files and the litter of file managers are left out.
    """

    def visit(path: str, prefix: str, parents: frozenset[str]) -> Iterator[tuple[str, str]]:
        real = os.path.realpath(path)
        if real in parents:
            return
        with os.scandir(path) as entries:
            names = [
                e.name + ("/" if e.is_dir() else "") for e in entries if not _is_litter(e.name)
            ]
        names.sort(key=_composed, reverse=True)
        start = os.path.join(path, "")  # noqa: PTH118 (a Path costs more than the listing)
        while names:
            name = names.pop()
            if name.endswith("/"):
                yield from visit(start + name[:-1], prefix + _composed(name), parents | {real})
            else:
                yield prefix + _composed(name), start + name

    try:
        yield from visit(os.fspath(folder), "", frozenset())
    except OSError as error:
        raise SedbenchError(f"{error.filename}: {error.strerror}.") from None


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


def _composed(name: str) -> str:
    """macOS spells an accented letter as two characters."""
    return unicodedata.normalize("NFC", name)


def is_audio_name(name: str) -> bool:
    return bool(_AUDIO_SUFFIX.search(name))


def clip_name(file: str) -> str:
    """A recording's name as tables and folders share it: no audio extension, forward slashes."""
    return _AUDIO_SUFFIX.sub("", _composed(file).replace("\\", "/"))


def tails(name: str) -> list[str]:
    """The name with ever fewer of its folders: a/b/c, then b/c, then c."""
    parts = name.split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def caseless_tails(file: str) -> list[str]:
    """The endings under which another spelling of a recording's path may be found."""
    return tails(name_key(clip_name(file)))


def safe_name(text: str) -> str:
    """One path component for any text, with what a file system might act on written as %XX."""
    return _UNSAFE_IN_NAME.sub(lambda match: f"%{ord(match[0]):02X}", text)


def distinct_names(paths: Sequence[Path], given: Sequence[str] = ()) -> list[str] | None:
    """A name for each path, with as much of it as tells them apart. A `given` name stands."""
    options = [[name] if name else names_for(path) for path, name in zip_longest(paths, given)]
    for depth in range(max(map(len, options), default=0)):
        names = [own[min(depth, len(own) - 1)] for own in options]
        if len(set(names)) == len(names):
            return names
    return None


def names_for(path: Path) -> list[str]:
    """The names that could stand for a path, from the shortest to the longest."""
    path = Path(os.path.normpath(path.absolute()))
    short = path.name if path.is_dir() else path.stem
    folders = ["/".join(path.parts[-depth:-1]) + "/" for depth in range(2, len(path.parts))]
    return [folder + name for folder in ["", *folders] for name in (short, path.name)]


def repeat_folder(run: Path, number: int) -> Path:
    """Where a repeat's files lie. They are counted from 1."""
    return run if number == 1 else run / "repeats" / str(number)


def partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.sedbench-part")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A path to write to that becomes `path` only once it is whole."""
    part = partial_path(path)
    try:
        yield part
        part.replace(path)
    except BaseException as error:
        part.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise SedbenchError(f"Cannot write {path}: {error.strerror or error}.") from None
        raise


def flush_to_disk(path: Path) -> None:
    """Return once a file's content, or a folder's list of names, would survive a loss of power."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # Windows cannot open one, and journals names by itself
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path) as part:
        part.write_bytes(content)


@contextmanager
def writing_text(path: Path) -> Iterator[TextIO]:
    with writing(path) as part, part.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_durable_json(path: Path, content: object) -> None:
    """Write JSON so that, after a loss of power, the file is either whole or as it was before."""
    with writing(path) as part:
        part.write_bytes(json.dumps(content).encode())
        flush_to_disk(part)
    flush_to_disk(path.parent)


def file_digest(path: PathLike) -> str:
    import hashlib  # loading OpenSSL is a twentieth of a short `score`

    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SedbenchError(f"{path}: {error.strerror}.") from None


def digest(*values: object) -> str:
    """A fingerprint of plain values, by their repr."""
    import hashlib

    return hashlib.sha256(repr(values).encode()).hexdigest()


@cache
def version(package: str = "sedbench") -> str:
    import importlib.metadata

    return next((found.version for found in importlib.metadata.distributions(name=package)), "none")


@cache
def code_digest() -> str:
    """Changes with any of sedbench's code that makes scenes, detections or scores."""
    return digest(
        [folder_digest(SOURCE_FOLDER / name) for name in ("common", "simulator", "benchmark")]
    )


def folder_digest(folder: Path) -> str:
    return digest([file_digest(path) for _, path in visible_files(folder)])


def cache_folder() -> Path:
    """Where downloads and other things shared between runs are kept."""
    import platformdirs

    return Path(os.environ.get("SEDBENCH_CACHE") or platformdirs.user_cache_dir("sedbench"))

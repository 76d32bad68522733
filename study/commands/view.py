"""`view`: see and hear a folder's results in the browser."""

import hmac
import os
import secrets
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...analysis.viewer.folder import Folder
from ...common.errors import SedbenchError
from ...common.files import PathLike, cache_folder, digest, write_text
from ...common.runtime.output import OutputFolder


def view(
    folder: PathLike,
    *,
    audio: PathLike | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Print the viewer's address, and serve it until Ctrl-C.

    Args:
        folder: The output of `run`, `crossval`, `detect` or `score`.
        audio: The recordings, if the folder does not name them or they have moved.
        port: By default 8765, or any free one if that is taken.
        browser: Whether to open the address, where there is a screen.
    """
    from ...analysis.viewer.server import LOOPBACK, listening_socket, serve

    opened = _open(folder, audio)
    with listening_socket(port) as listener:
        key = _key_of(opened.path)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{key}/"
        print(address, flush=True)
        has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        if browser and has_screen:
            webbrowser.open(address)
        with suppress(KeyboardInterrupt):
            serve(opened, key, listener)


def export_review(folder: PathLike, output: PathLike, *, audio: PathLike | None = None) -> Path:
    """Write a Raven table of the accepted and relabelled detections of each reviewed recording.

    Args:
        folder: The folder that was reviewed in the viewer.
        output: The folder to write to.
        audio: The recordings, if the folder does not name them or they have moved.

    Returns:
        The folder of the tables.
    """
    if not (tables := dict(_open(folder, audio).raven_tables())):
        raise SedbenchError(f"No detection in {folder} has been reviewed.")
    with OutputFolder(output, "view") as written:
        for name, text in tables.items():
            step = f"review/{name}"
            if written.has_been_edited(step):
                raise SedbenchError(f"{written.path / name} has been edited. Move it away.")
            write_text(written.claim({step: [name]}) / name, text)
            written.record([(step, "", True)])
        stale = written.leftovers("review/")
        written.remove(step for step in stale if not written.has_been_edited(step))
    return written.path


def _open(folder: PathLike, audio: PathLike | None) -> Folder:
    if audio and not (audio := Path(audio).expanduser()).exists():
        raise SedbenchError(f"{audio} does not exist.")
    return Folder(Path(folder).expanduser().resolve(), audio, _read_scores)


def _read_scores(folder: Path, system: str, scene: str) -> Any:
    from ...benchmark.harness.store.answer_index import shown_scores  # slow to import

    return shown_scores(folder, system, scene)


def _key_of(folder: Path) -> str:
    """Secret from other users, and the same each time, so that bookmarks last."""
    path = cache_folder() / f"viewer-{digest(str(Path.home()))[:16]}.key"
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    if not path.stat().st_size:
        path.write_bytes(secrets.token_bytes(32))
    return hmac.digest(path.read_bytes(), os.fsencode(folder), "sha256").hex()[:24]

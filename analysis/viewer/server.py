"""The viewer's web server. It answers on this machine alone, and only under a secret path."""

import io
import math
import socket
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import SedbenchError
from ...common.events import Event
from ..sound import as_jpeg, encoded, listening_gain, shades
from .folder import Folder
from .scene_list import scene_list

try:
    import uvicorn
    from pydantic_core import to_json
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.middleware import Middleware
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.requests import Request
    from starlette.responses import PlainTextResponse, Response
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles
except ImportError:
    raise SedbenchError(
        "The viewer needs a web server. Install sedbench with its 'viewer' extra, or run: "
        "pip install starlette uvicorn"
    ) from None

LOOPBACK = "127.0.0.1"
_OWN_HOSTS = LOOPBACK, "localhost", "::1"
"""With any port, since an SSH tunnel may have another one."""
_USUAL_PORT = 8765
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MOST_COLUMNS = 2000
_MOST_SECONDS_PLAYED = 60
_PLAYED_AT = 44_100

Query = Mapping[str, str]


def listening_socket(port: int | None) -> socket.socket:
    """The usual port keeps bookmarks working. If it is taken, any free one serves."""
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return socket.create_server((LOOPBACK, 0))
        raise SedbenchError(f"Cannot listen on port {port}: {error}. Choose another.") from None


def serve(folder: Folder, key: str, listener: socket.socket) -> None:
    """Answer requests until the user stops the viewer."""
    config = uvicorn.Config(_application(folder, key), log_level="warning", ws="none")
    config.timeout_graceful_shutdown = 1
    uvicorn.Server(config).run([listener])


def _application(folder: Folder, key: str) -> Starlette:
    def route(name: str, answer: Callable[[Folder, Query], Any], method: str = "GET") -> Route:
        async def respond(request: Request) -> Response:
            try:
                content = await run_in_threadpool(answer, folder, request.query_params)
            except (SedbenchError, OSError) as error:
                return PlainTextResponse(str(error), 400)
            except (KeyError, IndexError, ValueError, OverflowError) as error:
                return PlainTextResponse(f"This address is not understood: {error!r}", 400)
            if isinstance(content, Response):
                return content
            return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")

        return Route(f"/api/{name}", respond, methods=[method])

    async def guard(request: Request, answer: Any) -> Response:
        """Other users of this machine lack the key, and other sites have another host or origin."""
        origin = request.headers.get("origin")
        is_own = origin in (None, f"http://{request.headers.get('host')}")
        has_key = request.url.path.split("/")[1:2] == [key]
        if not (request.url.hostname in _OWN_HOSTS and is_own and has_key):
            return PlainTextResponse("Open the whole address that sedbench view printed.", 403)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    routes = [
        route("folder", lambda folder, _: folder.description()),
        route("scenes", lambda folder, query: scene_list(folder.results_so_far(), query)),
        route("scene", lambda folder, query: folder.scene(query["repeat"], query["scene"])),
        route("why", lambda folder, query: folder.why(int(query["event"]))),
        route("gallery", Folder.gallery),
        route("spectrogram", _spectrogram),
        route("audio", _audio),
        route("scores", _frame_scores),
        route("decide", _decide, "POST"),
        route("review.zip", _review),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("pages"), html=True)),
    ]
    middleware = [Middleware(BaseHTTPMiddleware, dispatch=guard)]
    return Starlette(routes=[Mount(f"/{key}", routes=routes)], middleware=middleware)


def _span(query: Query, duration: float) -> tuple[float, float]:
    start, end = max(0, float(query["start"])), min(duration, float(query["end"]))
    if not start < end:
        raise SedbenchError("That stretch lies outside the audio.")
    return start, end


def _columns(query: Query) -> int:
    return min(max(1, int(query["width"])), _MOST_COLUMNS)


def _spectrogram(folder: Folder, query: Query) -> Response:
    sound = folder.sound(query["repeat"], query["scene"])
    levels = sound.levels(*_span(query, sound.duration), _columns(query))
    picture = shades(levels, None if "alone" in query else sound.usual_range)
    return Response(as_jpeg(picture), media_type="image/jpeg")


def _audio(folder: Folder, query: Query) -> Response:
    """An event that is heard `alone` gets a level of its own. `slow` makes ultrasound audible."""
    sound = folder.sound(query["repeat"], query["scene"])
    start, end = _span(query, sound.duration)
    slow = min(max(1, float(query.get("slow", 1))), 64)
    audio = sound.read(start, min(end, start + _MOST_SECONDS_PLAYED / slow))
    gain = min(listening_gain(audio), math.inf if "alone" in query else sound.usual_gain)
    wav = encoded(audio * np.float32(gain), sound.rate / slow, _PLAYED_AT, "WAV")
    return Response(wav, media_type="audio/wav")


def _frame_scores(folder: Folder, query: Query) -> dict[str, Any] | None:
    """The highest score in each column, from 0 to 1 within what the scene has."""
    if not (scores := folder.scores(query["repeat"], query["scene"], query["system"])):
        return None
    values, hop, labels, thresholds = scores
    start, end = _span(query, math.inf)
    first = min(int(start / hop), len(values) - 1)
    shown = values[first : max(first + 1, math.ceil(min(end / hop, len(values))))]
    step = math.ceil(len(shown) / _columns(query))
    peaks = np.maximum.reduceat(shown, np.arange(0, len(shown), step))
    usual = np.median(values[:: 1 + len(values) // 1000], axis=0)
    low, high = np.minimum(usual, thresholds), np.maximum(values.max(axis=0), thresholds)
    scale = np.where(high > low, high - low, 1)
    heights, lines = ((each - low) / scale for each in (peaks, np.array(thresholds)))
    return {
        "start": first * hop,
        "step": step * hop,
        "classes": list(
            zip(labels, heights.T.clip(0).round(3).tolist(), lines.tolist(), thresholds)
        ),
    }


def _decide(folder: Folder, query: Query) -> None:
    event = Event(float(query["onset"]), float(query["offset"]), query["label"])
    if not 0 <= event.onset <= event.offset < math.inf:
        raise SedbenchError("These are not the times of an event.")
    folder.decide(query["repeat"], query["scene"], event, query["verdict"], query.get("new", ""))


def _review(folder: Folder, _: Query) -> Response:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in folder.raven_tables():
            archive.writestr(name, text)
    return Response(file.getvalue(), media_type="application/zip")

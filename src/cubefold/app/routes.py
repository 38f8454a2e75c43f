"""What the page can ask for. Cubes go by number, so no request ever names a file."""

import asyncio
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from cubefold.app import pictures, spectra
from cubefold.app.edits import edit_for
from cubefold.app.exporting import Exporter
from cubefold.app.mapping import CLUSTERS, CubeMap
from cubefold.app.project import hex_colour, rgb
from cubefold.app.worker import Worker
from cubefold.data.display import class_colours
from cubefold.errors import CubefoldError

STATIC = Path(__file__).with_name("static")
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Windows' own list may call a script plain text, which a browser refuses to run."""

WAIT_SECONDS, GLANCE_SECONDS = 10, 0.015
CLUSTER_COLOURS = class_colours(range(1, CLUSTERS + 1), {})


class Routes:
    def __init__(self, worker: Worker, exporter: Exporter) -> None:
        self.worker, self.project, self.exporter = worker, worker.project, exporter
        self.is_closing = False
        self._last_edit = None

    def app(self, token: str) -> Starlette:
        tile = "/{cube:int}/tile/{layer}/{level:int}/{row:int}/{column:int}"
        routes = [
            Route("/setup", self.setup),
            Route("/spectra", lambda _: JSONResponse(spectra.class_spectra(self.project))),
            Route("/export", self.export, methods=["POST"]),
            Route(tile, self.tile),
            Route("/{cube:int}/state", self.state),
            Route("/{cube:int}/pixel/{row:int}/{column:int}", self.pixel),
            Route("/{cube:int}/view", self.view, methods=["POST"]),
            Route("/{cube:int}/edit", self.edit, methods=["POST"]),
            Route("/{cube:int}/next", self.next_place, methods=["POST"]),
            Route("/{name:path}", _static),
        ]
        handlers = dict.fromkeys((ValueError, LookupError, TypeError, OverflowError), _refuse)
        return Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)

    def setup(self, _: Request) -> Response:
        """What never changes while the server runs."""
        cubes = []
        for each in self.worker.maps:
            scene, axis = each.cube.scene, each.cube.scene.wavelengths
            cubes.append(
                {
                    "name": each.cube.name,
                    "shape": scene.shape,
                    "axis": axis.tolist() if axis is not None and np.isfinite(axis).all() else None,
                    "unit": scene.unit or "",
                    "trueColour": each.pictures.true_bands is not None,
                }
            )
        colours = [hex_colour(colour) for colour in CLUSTER_COLOURS.values()]
        return JSONResponse({"cubes": cubes, "clusters": colours, "tile": pictures.TILE})

    async def state(self, request: Request) -> Response:
        """Answers as soon as the state differs from the one that the page has."""
        shown, known = self._cube(request), request.query_params.get("known")
        for _ in range(int(WAIT_SECONDS / GLANCE_SECONDS)):
            if self._stamp(shown) != known or self.is_closing:
                break
            await asyncio.sleep(GLANCE_SECONDS)
        return JSONResponse(await run_in_threadpool(self._state, shown))

    def tile(self, request: Request) -> Response:
        shown, layer = self._cube(request), request.path_params["layer"]
        level, *place = (request.path_params[key] for key in ("level", "row", "column"))
        rows, columns = pictures.tile_box(shown.cube.scene.size, level, *place)
        box = tuple(slice(span.start, span.stop, 2**level) for span in (rows, columns))
        if layer in ("labels", "map"):
            with self.project.lock:
                values = shown.values if layer == "map" else self.project.labels[shown.cube.key]
                colours = {each.value: rgb(each.colour) for each in self.project.classes}
                values = values[box].copy()
            png = pictures.class_tile(values, colours)
        elif layer == "clusters":
            ignored = request.query_params.get("ignored", "").split(",")
            colours = {k: v for k, v in CLUSTER_COLOURS.items() if str(k) not in ignored}
            png = pictures.class_tile(shown.clusters[box].copy(), colours)
        elif layer in ("confidence", "novelty"):
            shares = shown.confidence[box] if layer == "confidence" else shown.novelty[box] / 2
            png = pictures.ramp_tile(shares, shown.values[box] != 0)
        else:
            png = shown.pictures.tile(layer, level, *place)
        return Response(png, media_type="image/png")

    def pixel(self, request: Request) -> Response:
        row, column = request.path_params["row"], request.path_params["column"]
        return JSONResponse(spectra.at_pixel(self._cube(request), row, column))

    async def view(self, request: Request) -> Response:
        """Where the user is looking, which is mapped first."""
        shown, asked = self._cube(request), await request.json()
        shown.centre = float(asked["row"]), float(asked["column"])
        self.worker.shown, self.worker.wants_clusters = shown, bool(asked["clusters"])
        self.worker.wake()
        return JSONResponse({})

    async def edit(self, request: Request) -> Response:
        return await run_in_threadpool(self._edit, self._cube(request), await request.json())

    def _edit(self, shown: CubeMap, asked: dict[str, Any]) -> Response:
        project = self.project
        with project.lock:
            # A page that never heard the answer asks again.
            if (name := asked["id"]) is None or name != self._last_edit:
                if asked["revision"] != project.revision:
                    cause = "Another tab changed the labels first, so this change was not made."
                    return PlainTextResponse(f"{cause} Look at them, and make it again.", 409)
                if asked["action"] in project.history:
                    project.commit(asked["action"])
                elif (edit := edit_for(project, shown, asked)) != (project.classes, ()):
                    project.commit("edit", edit)
                self._last_edit, self.worker.shown = name, shown
                self.worker.wake()
            return JSONResponse(self._state(shown))

    async def next_place(self, request: Request) -> Response:
        shown = self._cube(request)
        job = self.worker.submit(lambda: shown.next_place(self.project))
        return JSONResponse(await asyncio.wrap_future(job))

    async def export(self, _: Request) -> Response:
        job = self.worker.submit(lambda: self.exporter(self.worker.maps))
        return Response(json.dumps(await asyncio.wrap_future(job)), media_type="application/json")

    def _cube(self, request: Request) -> CubeMap:
        return self.worker.maps[request.path_params["cube"]]

    def _stamp(self, shown: CubeMap) -> str:
        parts = self.project.revision, shown.version, self.worker.task(shown), self.worker.error
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def _state(self, shown: CubeMap) -> dict[str, Any]:
        """The stamp is read first and the task before the version, so no change is missed."""
        project = self.project
        with project.lock:
            counts = project.counts(shown.cube.key)
            return {
                "stamp": self._stamp(shown),
                "revision": project.revision,
                "task": self.worker.task(shown),
                "version": shown.version,
                "classes": [
                    each._asdict() | {"pixels": counts.get(each.value, 0)}
                    for each in project.classes
                ],
                "canMap": project.can_map,
                "canUndo": bool(project.history["undo"]),
                "canRedo": bool(project.history["redo"]),
                "progress": shown.progress,
                "error": self.worker.error,
                "verdict": shown.verdict,
            }


def _static(request: Request) -> Response:
    files = {file.name: file for file in STATIC.iterdir() if file.suffix in TYPES}
    if (file := files.get(request.path_params["name"] or "index.html")) is None:
        return PlainTextResponse("There is no such page.", 404)
    return Response(file.read_bytes(), media_type=TYPES[file.suffix])


def _refuse(_: Request, error: Exception) -> Response:
    text = str(error) if isinstance(error, CubefoldError) else "That request makes no sense."
    return PlainTextResponse(text.encode(errors="replace"), 400)

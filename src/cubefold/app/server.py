"""Start the labelling page, and run until it is stopped."""

import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn

from cubefold.app.edits import starting_edit
from cubefold.app.exporting import Exporter
from cubefold.app.guard import Guard
from cubefold.app.project import Project
from cubefold.app.routes import Routes
from cubefold.app.worker import Worker
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading, is_path
from cubefold.io.labels import LabelsLike, open_study_labels
from cubefold.io.scenes import SceneLike
from cubefold.messages import notice
from cubefold.progress import status

HOST = "127.0.0.1"


def label(
    cubes: SceneLike | Sequence[SceneLike],
    output: PathLike,
    labels: LabelsLike | Sequence[LabelsLike] | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    overwrite: bool = False,
    name: str = "scene",
    announce: Callable[[str], object] = print,
    **reading: Any,
) -> None:
    """Paint labels in the browser, and watch the map follow. It returns on Ctrl-C.

    Parameters
    ----------
    cubes : a scene, or a list of scenes that share their classes and one model
    output : path
        A folder for the strokes and the exports. If it holds strokes, the work resumes.
    labels : one for each scene, optional
        To start from. Their files are never changed.
    port : int
        By default, any that is free.
    browser : bool
        Whether to open the page.
    overwrite : bool
        Let an export replace files even if they are not unedited results of ours.
    name : str
        What to call a scene that has no file.
    announce : function
        Is given the page's address.
    **reading
        As in :func:`cubefold.fit`: ``variable``, ``white``, ``bands`` and so on.
    """
    how = Reading(**reading)
    scenes = [_scene(how, cube) for cube in _listed(cubes)]
    if not scenes:
        raise CubefoldError("There is no cube to label. Give at least one.")
    if (sources := _listed(labels)) and len(sources) != len(scenes):
        raise CubefoldError(
            f"The cubes number {len(scenes)}, and their labels {len(sources)}. "
            "Give --labels once for each cube, in the same order."
        )
    given = sources and open_study_labels(
        sources, scenes, how.label_variable, encoding=how.encoding
    )
    inputs = [file for each in (*scenes, *given) for file in each.files]
    options = {k: v for k, v in reading.items() if k not in ("label_variable", "encoding")}
    folder = Path(output).expanduser()
    with _listen(port) as listener, closing(Project(folder, scenes, name)) as project:
        exporter = Exporter(project, list(map(_path, _listed(cubes))), options, inputs, overwrite)
        exporter.check()
        if project.revision:
            unused = f", so {given[0].name} is not read in again" if given else ""
            notice(f"Resuming the work in {folder}{unused}.")
        elif given:
            project.commit("start", starting_edit(project, given))
        _serve(Routes(Worker(project), exporter), listener, browser, announce)


def _serve(
    routes: Routes, listener: socket.socket, browser: bool, announce: Callable[[str], object]
) -> None:
    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            routes.is_closing = True  # so that no page's open question holds up the exit
            super().handle_exit(sig, frame)

    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        Guard(routes.app(token), token),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    address = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
    announce(address)
    status(f"Open that address to paint. Strokes are saved in {routes.project.folder}.")
    status("Stop with Ctrl-C.")
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            Server(config).run([listener])
    finally:
        routes.worker.stop()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise CubefoldError(
            f"Cannot listen on port {port}: {cause}. Give another --port, or none."
        ) from error
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _scene(how: Reading, cube: SceneLike) -> Scene:
    if not isinstance(scene := how.open(cube), Scene):
        raise CubefoldError(f"{scene.name} is a sample set, with nothing to paint. Give a cube.")
    return scene


def _path(cube: Any) -> Path | None:
    return Path(cube) if is_path(cube) else next(iter(getattr(cube, "files", ())), None)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]

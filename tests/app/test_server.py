import shlex
import signal
import socket
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import cubefold as cf
from cubefold.app.guard import MOST_BYTES
from cubefold.cli import main
from tests.simulated import simulate_fields

STROKE = {"value": 1, "width": 1, "points": [[2.5, 3.5], [11.5, 3.5]]}


def is_mapped(state):
    return state["verdict"] and not state["task"]


def pixels(state):
    return [each["pixels"] for each in state["classes"]]


def repeat(commands, *maps):
    """Run the commands that an export shows, in place of its maps, and compare."""
    exported = [cf.open_labels(path) for path in maps]
    for path in maps:
        Path(path).unlink()
    for command in commands:
        result = CliRunner().invoke(main, shlex.split(command)[1:])
        assert result.exit_code == 0, result.output
    for path, before in zip(maps, exported, strict=True):
        np.testing.assert_array_equal(cf.open_labels(path).values, before.values)


def test_the_export_is_repeated_by_its_commands(serve, stripes):
    given = Path("first.png").read_bytes()
    server = serve("--labels", "first.png", "--bands", "2-13")
    server.edit("brush", **STROKE)
    server.wait_for(is_mapped)
    commands = server.ask("export", {})["commands"]
    assert commands[0].startswith("cubefold classify")
    labels, mapped = cf.open_labels("out/cube_labels.tif"), cf.open_labels("out/cube_map.tif")
    stripes.labels[3, 2:12] = 1
    np.testing.assert_array_equal(labels.values, stripes.labels)
    assert mapped.names == labels.names == {1: "oak", 2: "elm", 3: "ash"}
    assert mapped.georeference == labels.georeference == cf.open_scene("cube.tif").georeference
    assert [server.ask(f"0/pixel/9/{x}")["value"] for x in range(60)] == list(mapped[9])
    repeat(commands, "out/cube_map.tif")
    assert Path("first.png").read_bytes() == given

    best = cf.suggest("cube.tif", "out/cube_labels.tif", bands="2-13")
    assert server.ask("0/next", {}) == [best.rows[0], best.columns[0]]


def test_a_killed_server_loses_no_stroke_and_no_undo(serve):
    server = serve("--labels", "first.png")
    start = pixels(server.ask("0/state"))
    painted = pixels(server.edit("brush", **STROKE))
    server.edit("merge", value=3, into=2)
    server.kill()
    server = serve("--labels", "first.png")
    assert pixels(server.ask("0/state")) == [painted[0], 16]
    assert pixels(server.edit("undo")) == painted
    assert pixels(state := server.edit("undo")) == start
    assert not state["canUndo"]
    assert pixels(server.edit("redo")) == painted


def test_a_stale_tab_is_refused_and_a_repeated_request_counts_once(serve):
    server = serve()
    first = {"action": "add", "id": "one", "revision": 0}
    assert server.ask("0/edit", first)["revision"] == server.ask("0/edit", first)["revision"] == 1
    status, text = server.request("0/edit", {"action": "undo", "id": "two", "revision": 0})
    assert (status, b"Another tab" in text) == (409, True)
    assert len(server.ask("0/state")["classes"]) == 1


def test_only_the_page_itself_is_answered(serve):
    server = serve()
    add = {"action": "add", "id": "one", "revision": 0}
    assert server.request("")[0] == 200
    assert server.request("setup", Host="localhost:9000")[0] == 200
    for path in ("/", "/setup", "/wrong/setup"):
        assert server.request(path)[0] == 403
    assert server.request("setup", Host="example.org")[0] == 403
    assert server.request("0/edit", add, Origin="http://example.org")[0] == 403
    assert server.request("0/edit", add, **{"Content-Length": str(MOST_BYTES + 1)})[0] == 413
    for path in ("../routes.py", "..%2Froutes.py", "cube.tif"):
        assert server.request(path)[0] == 404
    for path in ("1/state", "0/tile/band:99/0/0/0", "0/tile/map/0/9/0", "0/pixel/40/0"):
        assert server.request(path)[0] == 400
    assert server.ask("0/state")["revision"] == 0
    assert server.url.hostname == "127.0.0.1"


def test_a_bad_edit_changes_nothing(serve):
    server = serve("--labels", "first.png")
    for edit in (
        {"action": "brush", **STROKE, "value": 7},
        {"action": "brush", **STROKE, "points": [[float("nan"), 1]]},
        {"action": "fill", "value": 1, "points": [[-4, 2]], "tolerance": 0.2},
        {"action": "change", "value": 1, "name": "elm"},
        {"action": "change", "value": 1, "name": " "},
        {"action": "change", "value": 1, "colour": "red"},
        {"action": "merge", "value": 1, "into": 1},
        {"action": "sing"},
    ):
        assert server.request("0/edit", edit | {"id": None, "revision": 1})[0] == 400, edit
    assert server.edit("brush", **STROKE | {"points": [[-50, -50]]})["revision"] == 1


def test_cubes_share_one_model_and_start_from_its_map(serve):
    other = simulate_fields(shape=(30, 45, 16), classes=(1, 2, 3), noise=0.02, seed=1)
    np.save("second.npy", other.cube)
    server = serve("second.npy")
    for value in (1, 2, 3):
        server.edit("add")
        line = [[20 * value - 10, 2], [20 * value - 10, 38]]
        server.edit("brush", value=value, width=9, points=line)
    server.ask("1/view", {"row": 0, "column": 0, "clusters": False})
    server.wait_for(is_mapped, cube=1)
    assert sum(pixels(server.edit("accept", cube=1))) == other.truth.size
    repeat(server.ask("export", {})["commands"], "out/cube_map.tif", "out/second_map.tif")
    assert np.mean(cf.open_labels("out/second_labels.tif") == other.truth) > 0.9


def test_mistakes_at_the_start_are_explained(serve):
    def complaint(*arguments):
        result = CliRunner().invoke(main, ["label", "cube.tif", *arguments, "--no-browser"])
        assert result.exit_code == 1
        return result.output

    server = serve()
    assert "in use by another" in complaint("-o", "out")
    assert "same cube" in complaint("cube.tif", "-o", "new")
    assert "once for each cube" in complaint("-o", "new", *["--labels", "first.png"] * 2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in complaint("-o", "new", "--port", str(taken.getsockname()[1]))
    cf.write_map("new/cube_labels.tif", cf.open_labels("first.png"))
    assert "one of the inputs" in complaint("-o", "new", "--labels", "new/cube_labels.tif")
    Path("new/strokes.sqlite").write_text("my own notes, " * 20)
    assert "new/strokes.sqlite" in complaint("-o", "new")
    assert Path("new/strokes.sqlite").read_text() == "my own notes, " * 20

    server.ask("setup")
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(20) == 0

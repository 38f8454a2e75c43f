"""Every shell example in the manual runs on simulated files, or if it cannot here, is parsed."""

import re
import runpy
import shlex
import shutil
import socket
import tomllib
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.io import savemat

import cubefold as cf
from cubefold.cli import main
from cubefold.io.writers import write_features, write_map
from tests import cohorts
from tests.simulated import simulate_fields
from tests.test_docs import PAGES, ROOT

STUDIES = {path.stem for path in (ROOT / "src/cubefold/workflows/studies").glob("*.toml")}
QUICKLY = ["--repeats", "1", "--jobs", "1"]
"""Added to comparisons, which are otherwise run as they are written."""

TAKES_OPTIONS = "cubefold compare cube.hdr labels.png -o sweeps --methods tlapslrg --split random"
"""What a block of bare options is added to."""


def shell_lines(page):
    """Each command of a page, as its words. A line that is all comment is one word."""
    pattern = r"^```(sh|bash|shell|console|text)\n(.*?)^```"
    for kind, block in re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if block.startswith("--"):
            yield [*TAKES_OPTIONS.split(), *shlex.split(block, comments=True)]
        elif kind != "text" or re.search(r"^(\$ )?(cubefold|python|pip) ", block, re.MULTILINE):
            for line in block.replace("\\\n", " ").replace(" && ", "\n").splitlines():
                if words := [line] if line.startswith("#") else shlex.split(line, comments=True):
                    yield words


def descend(arguments):
    """The command that the first words name, and the words that are left for it."""
    command = main
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, *arguments = arguments
        command = command.get_command(None, name)
        assert command, f"there is no command {name}"
    return command, arguments


def flags(command):
    own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    names = command.list_commands(None) if isinstance(command, click.Group) else []
    return own.union({"--help"}, *(flags(command.get_command(None, name)) for name in names))


def run_cubefold(arguments):
    command, rest = descend(arguments)
    given = command.make_context("cubefold", list(rest)).params
    if given.get("scheduler") or given.get("device") or given.get("study") in STUDIES:
        return  # needs a cluster, a GPU, or minutes
    if command.callback.__module__.endswith(".label") or given.get("label"):
        return  # runs until it is stopped, so tests/app starts it
    arguments = [
        str(each)
        for word in arguments
        for each in (sorted(Path().glob(word)) if "*" in word else [word])
    ]
    result = CliRunner().invoke(
        main, arguments + QUICKLY * ("repeats" in given), catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    assert Path(given.get("output") or ".").exists()


def check_other(program, arguments, monkeypatch):
    """These install or take minutes."""
    if program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        extras = re.fullmatch(r"\.(?:\[(.*)\])?", arguments[-1])[1]
        assert not extras or {*extras.split(",")} <= project["optional-dependencies"].keys()
    elif program == "ssh":
        assert re.fullmatch(r"(\d+):127\.0\.0\.1:\1", arguments[arguments.index("-L") + 1])
    elif arguments[:2] == ["-m", "benchmarks"]:
        with monkeypatch.context() as patch:
            patch.setattr(click.Command, "main", lambda self: self.make_context("", arguments[2:]))
            runpy.run_module("benchmarks")
    else:
        assert program == "pytest" or arguments[:2] == ["-m", "venv"], "nothing checks this"


def fill_in(path):
    table = pd.read_csv(path)
    table.assign(label=table["proposed"]).to_csv(path, index=False)


def write_scenes():
    cube, truth, labels = simulate_fields(shape=(48, 36, 16), classes=(1, 2, 3), noise=0.02)
    for name in ("scene", "cube", "biopsy", "new/first", "new/second"):
        write_features(f"{name}.hdr", cube.astype(np.float32))
    savemat("scan.mat", {"cube": cube, "white": cube + 1})
    write_map("truth.tif", cf.Labels(truth))
    cf.ClassMap(truth).save("map.tif")
    write_map("labels.png", cf.Labels(truth * (np.arange(48) % 24 < 20)[:, None]))
    for name in ("roi.png", "strokes.png", "training.png"):
        write_map(name, cf.Labels(labels))
    Path("my-study.toml").write_text('data = "cube.hdr"\nlabels = "labels.png"\nmethods = "pca"')
    cf.compare("cube.hdr", "labels.png", "pca", split="random", repeats=1, output="earlier")


def write_samples():
    cube, truth, _ = simulate_fields(shape=(6, 12, 144), classes=(1, 2, 3), per_class=1)
    spectra, classes = cube.reshape(-1, 144), truth.ravel()
    table = pd.DataFrame(spectra, columns=range(400, 544))
    table.assign(label=classes, patient=np.arange(72) // 4).to_csv("spectra.csv", index=False)
    for number, (image, person) in enumerate(zip(spectra, classes, strict=True)):
        Path(f"faces/{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(255 * image.reshape(12, 12))).save(f"faces/{person}/{number}.png")


def write_cohorts():
    for name, seed in (("patients", 0), ("june", 1)):
        table = pd.read_csv(cohorts.simulate(Path(name), random_state=seed), dtype=str)
        for column in {"image", "mask", "white", "dark"} & {*table}:
            table[column] = f"{name}/" + table[column]
        table.to_excel(f"{name}.xlsx", index=False)


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("named")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_scenes()
        write_samples()
        write_cohorts()
        Path("results").mkdir()
        Path("earlier/record.json").rename("results/record.json")
    return folder


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", [p for p in PAGES if any(shell_lines(p))], ids=lambda p: p.name)
def test_shell_examples_run(page, named_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(named_files, tmp_path / "work"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    for first, *arguments in shell_lines(page):
        print(first, *arguments)
        if to_fill := re.match(r"# fill in the label column of (\S+\.csv)", first):
            fill_in(to_fill[1])
        elif Path(first).name == "cubefold":
            run_cubefold(arguments)
        elif not first.startswith("#"):
            check_other(Path(first).name, arguments, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_options_in_the_prose_exist(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    for span in re.findall(r"`([^`]+)`", prose):
        if re.match(r"cubefold |--\w", span):
            command, rest = descend(span.removeprefix("cubefold ").split())
            assert {word for word in rest if re.match(r"--?[a-z]", word)} <= flags(command), span


@pytest.mark.parametrize(
    "line", ["predict m c -o maps --schedule x", "fit c --device cuda", "fits"]
)
def test_a_wrong_example_is_caught_without_running_it(line):
    with pytest.raises((click.UsageError, AssertionError)):
        run_cubefold(line.split())

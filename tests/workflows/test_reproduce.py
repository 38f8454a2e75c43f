import tomllib

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import cubefold as cf
from cubefold.cli import main
from cubefold.cli.compare import parse_grid
from cubefold.workflows.compare.competitors import enter, require_taker
from cubefold.workflows.compare.plan import SIZES, Plan
from cubefold.workflows.reproduce import STUDIES, _experiments, reproduce

STUDY = """
title = "My study"
data = "cube.npy"
labels = "truth.npy"
classifier = "1nn"
methods = ["pca"]
split = "random"
per_class = 4
repeats = 3
quick.repeats = 1

[experiment.small]

[experiment.large]
fraction = 0.1
sweep = { n_components = [1, 2] }

[experiment.absent]
data = "nowhere.mat"
requires = "nowhere.mat"
"""


@pytest.fixture
def study(tmp_path, fields):
    np.save(tmp_path / "cube.npy", fields.cube)
    np.save(tmp_path / "truth.npy", fields.truth)
    (tmp_path / "mine.toml").write_text(STUDY, encoding="utf-8-sig")
    return tmp_path / "mine.toml"


def test_experiments_inherit_and_quick_overrides(study):
    full, quick = reproduce(study, n_jobs=1), reproduce(study, quick=True, only="large", n_jobs=1)
    assert [run.n_train for run in full["small"].first["pca"].runs] == [12] * 3
    assert [run.n_train for run in quick["large"].first["pca"].runs] == [108]
    assert list(quick.experiments) == ["large"]
    assert full.notes[0].startswith("Skipped absent, for want of nowhere.mat")


def test_a_study_may_be_written_as_the_command_is_typed(study):
    text = STUDY.replace("per_class = 4", "per-class = 5\nseed = 3")
    study.write_text(text.replace("small]", "small]\ntitle = 2024"))
    result = reproduce(study, only=["small"], n_jobs=1)
    assert result["small"].first["pca"].runs[0].n_train == 15
    assert result["small"].record["settings"]["random_state"] == 3
    assert str(result).startswith("2024")


def test_a_record_has_no_quick_form(study):
    study.with_name("record.json").write_text("{}")
    with pytest.raises(cf.CubefoldError, match="no quick form"):
        reproduce(study.with_name("record.json"), quick=True)


def test_the_commands(study, monkeypatch):
    monkeypatch.chdir(study.parent)
    ran = CliRunner().invoke(main, "reproduce mine.toml -o a --quick --only large,absent --jobs 1")
    assert "Skipped absent" in ran.stdout
    assert 'href="large/report.html"' in (study.parent / "a/report.html").read_text("utf-8")

    typed = CliRunner().invoke(
        main,
        "compare cube.npy truth.npy -o b --methods PCA --classifier 1nn --split random "
        "--fraction 0.1 --repeats 1 --sweep n-components=1,2 --jobs 1",
    )
    assert typed.stdout.split("\n\n")[2:5] == ran.stdout.split("\n\n")[2:5]
    confusions = [(study.parent / name / "confusion.csv").read_bytes() for name in ("a/large", "b")]
    assert confusions[0] == confusions[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data = ", "Cannot read"),
        ("methods = 'pca'", "no data"),
        ("[[experiment]]\ndata = 'cube.npy'", "its own table"),
        ("[experiment.'../out']", "cannot name"),
        ("experiment.a.data = 'cube.npy'", "mine.toml, experiment a: There are no labels"),
        ("experiment.a = 3", "must be tables"),
    ],
)
def test_a_bad_study_is_refused(study, text, message):
    study.write_text(text)
    with pytest.raises(cf.CubefoldError, match=message):
        reproduce(study)


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("name", ["ssrshe", "tlapslrg", "tensor-lpp", "joint-low-rank"])
def test_the_papers_studies_name_only_what_exists(name, quick):
    path = STUDIES / f"{name}.toml"
    content = tomllib.loads(path.read_text("utf-8"))
    del content["title"], content["description"]
    for keywords in _experiments(content, path, quick, None).values():
        keywords.pop("requires", None)
        plan = Plan.of(keywords)
        competitors = enter(plan, None)
        assert plan.data in cf.datasets.names()
        for sweep in plan.sweeps:
            assert set(sweep.methods or ()) <= {each.name for each in competitors}
            for key in sweep.grid.keys() - set(SIZES):
                require_taker(competitors, key)


@given(
    st.dictionaries(
        st.from_regex(r"[a-z][a-z_]{0,8}", fullmatch=True),
        st.lists(st.integers(0, 999) | st.floats(1e-6, 1e3), min_size=1, max_size=4),
        min_size=1,
        max_size=2,
    ),
    st.sampled_from([",", ", ", " , "]),
)
def test_a_typed_grid_is_read_back(grid, comma):
    typed = " ".join(f"{key}={comma.join(map(repr, values))}" for key, values in grid.items())
    assert parse_grid(typed) == grid

import json

import numpy as np
import pytest
from PIL import Image

import cubefold as cf
from cubefold.cohort.table import read_cohort
from cubefold.io.labels import open_study_labels

SCENE = cf.Scene(np.zeros((1, 8, 2)))


def in_a_table(folder, names):
    (folder / "t.csv").write_text("label,450,500\n" + "".join(f"{n},1,2\n" for n in names), "utf-8")
    samples = cf.open_samples(folder / "t.csv")
    return [samples.names.get(label, "") for label in samples.labels]


def in_points(folder, names):
    rows = "".join(f"0,{at},{name}\n" for at, name in enumerate(names))
    (folder / "t.csv").write_text("row,column,label\n" + rows, "utf-8")
    labels = cf.open_labels(folder / "t.csv", SCENE)
    return [labels.names.get(value, "") for value in labels.values[0, : len(names)]]


def in_shapes(folder, names):
    features = [
        {"geometry": {"type": "Point", "coordinates": [at + 0.5, 0.5]}, "properties": {"class": n}}
        for at, n in enumerate(names)
    ]
    (folder / "t.geojson").write_text(json.dumps({"features": features}))
    labels = cf.open_labels(folder / "t.geojson", SCENE)
    return [labels.names.get(value, "") for value in labels.values[0, : len(names)]]


def in_folders(folder, names):
    for at, name in enumerate(names):
        (folder / name).mkdir(exist_ok=True)
        Image.new("L", (2, 2), at).save(folder / name / f"{at}.png")
    if len(list(folder.iterdir())) < len(set(names)):
        pytest.skip("this file system ignores letter case")
    samples = cf.open_samples(folder)
    return [samples.names.get(n, "") for n in samples.labels[samples.values[:, 0, 0].argsort()]]


def in_a_cohort(folder, names):
    rows = "".join(f"P{at},{name},a.hdr,a.png\n" for at, name in enumerate(names))
    (folder / "t.csv").write_text("patient,diagnosis,image,mask\n" + rows, "utf-8")
    return list(read_cohort(folder / "t.csv").diagnosis.values())


ROUTES = [in_a_table, in_points, in_shapes, in_folders, in_a_cohort]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["-", "+", "++"], ["-", "+", "++"]),
        (["-", "1+", "2+", "NA"], ["-", "1+", "2+", ""]),
        (["-", "-", "−", "±"], ["-", "-", "-", "±"]),
        (["-", "corn", "soy"], ["", "corn", "soy"]),
        (["PMN", "PMN", "pmn", "Pmn", "MN", "MN", "mn"], ["PMN"] * 4 + ["MN"] * 3),
    ],
)
def test_every_source_reads_the_same_classes(tmp_path, route, names, expected):
    assert route(tmp_path, names) == expected


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["Co", "CO", "Fe"], "'CO' and 'Co' may be two classes, or two spellings"),
        (["AA", "aa"], "'AA' and 'aa' may be two classes"),
        (["1", "1.000"], "'1' and '1.000' may be two classes"),
        (["-", "positive"], "may be the negative class, or mean no label"),
    ],
)
def test_two_readings_are_refused(tmp_path, route, names, cause):
    with pytest.raises(cf.CubefoldError, match=cause):
        route(tmp_path, names)


def test_names_across_files_follow_the_same_rule():
    def open_all(*legends):
        values = [np.resize(list(names), (1, 8)) for names in legends]
        return open_study_labels(list(map(cf.Labels, values, legends)), [SCENE] * len(legends))

    first, second = open_all({1: "Co", 2: "CO"}, {1: "CO"})
    assert (first.names, second.values.max()) == ({1: "Co", 2: "CO"}, 2)
    with pytest.raises(cf.CubefoldError, match="two classes"):
        open_all({1: "Co"}, {1: "CO"})

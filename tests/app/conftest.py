import numpy as np
import pytest

import cubefold as cf
from cubefold.data.georeference import Georeference
from tests.labelling import Server
from tests.simulated import simulate_fields


@pytest.fixture
def stripes(tmp_path):
    """Three upright stripes, 20 pixels wide, in cube.tif; with some labels in first.png."""
    fields = simulate_fields(shape=(40, 60, 16), classes=(1, 2, 3), noise=0.02)
    place = Georeference(transform=(10, 0, 500_000, 0, -10, 4_000_000), crs="EPSG:32633")
    cf.write_features(tmp_path / "cube.tif", fields.cube.astype(np.float32), place)
    cf.write_map(tmp_path / "first.png", cf.Labels(fields.labels, {1: "oak", 2: "elm", 3: "ash"}))
    return fields


@pytest.fixture
def serve(stripes, tmp_path, monkeypatch):
    """Starts `cubefold label cube.tif -o out`, with more arguments if they are given."""
    monkeypatch.chdir(tmp_path)
    servers = []

    def start(*more):
        servers.append(Server("label", "cube.tif", *more, "-o", "out"))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()

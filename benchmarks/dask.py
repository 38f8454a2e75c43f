"""Two single-threaded Dask workers beside one, on this machine."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import cubefold as cf
from benchmarks.harness import Job
from benchmarks.inputs import draw_labels, simulate_tissue


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """Worker processes of one thread each. With any other host, Dask probes an outside address."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def jobs(size: str, folder: Path) -> Iterator[Job]:
    repeats, n_cubes = (2, 8) if size == "small" else (10, 80)
    cubes = [folder / "cube.npy"] * n_cubes
    model = cf.fit(cubes[0], draw_labels(simulate_tissue(cubes[0]), 300), "tlapslrg")
    scene, truth = cf.datasets.indian_pines()

    def compare(client: Client) -> float:
        result = cf.compare(scene, truth, "tlapslrg,lfda", repeats=repeats, scheduler=client)
        return result.first["tlapslrg"].overall.mean

    def predict(client: Client) -> np.ndarray:
        return np.array(cf.predict(model, cubes, scheduler=client))

    with local_cluster(2) as client:

        def on(workers: int, work: Callable[[Client], object]) -> Callable[[], object]:
            """One cluster serves both sides, since even an idle one takes a tenth of a core."""

            def prepare() -> None:
                client.cluster.scale(workers)
                while len(client.nthreads()) != workers:
                    time.sleep(0.1)
                for _ in range(2):  # a new worker pays for its imports, and then for fresh memory
                    cf.compare(scene, truth, "tlapslrg,lfda", repeats=2, scheduler=client)

            job = partial(work, client)
            job.prepare = prepare
            return job

        for name, work in (
            (f"`compare` on two workers, {repeats} repeats", compare),
            (f"`predict` on two workers, {n_cubes} × 696×520×128", predict),
        ):
            yield Job(
                name,
                on(2, work),
                "one worker",
                on(1, work),
                lambda ours, theirs: "the same" if np.array_equal(ours, theirs) else "different",
                patience=60,
            )

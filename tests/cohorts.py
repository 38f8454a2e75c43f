"""Small simulated cohorts, and ways to spoil them."""

import csv

import numpy as np

from cubefold import cohort

SHAPE = (20, 20, 24)


def simulate(folder, **options):
    return cohort.simulate(folder, **{"patients": (3, 3), "shape": SHAPE, **options})


def read_rows(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(table, rows, delimiter=","):
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return table


def with_roles(table, train):
    rows = read_rows(table)
    return write_rows(
        table, [{**row, "role": "train" if row["patient"] in train else "test"} for row in rows]
    )


def change_cube(header, change):
    """``change`` takes and returns an array of shape (rows, columns, bands)."""
    data, (rows, columns, bands) = header.with_suffix(".img"), SHAPE
    cube = np.fromfile(data, "<u2").reshape(rows, bands, columns).transpose(0, 2, 1)
    change(cube.astype(float)).transpose(0, 2, 1).astype("<u2").tofile(data)

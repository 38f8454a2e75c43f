"""A finished comparison, and the files that it is saved as."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cubefold.data.labels import Labels
from cubefold.data.pixels import Pixels
from cubefold.evaluation.results import ScoreTable, Sweep
from cubefold.io.atomic import PathLike, atomic_output
from cubefold.io.table_writer import write_table
from cubefold.report import tidy
from cubefold.report.findings import findings
from cubefold.report.latex import latex_tables
from cubefold.report.terminal import comparison_text

if TYPE_CHECKING:
    import pandas as pd

FILE_NAMES = ("report.html", "table.tex", "record.json", *(f"{name}.csv" for name in tidy.TABLES))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`cubefold.compare` found. ``print`` shows its table and its findings.

    ``comparison["random"]["lda"].overall`` is the mean and the spread of one method's OA.

    Attributes
    ----------
    pixels : the labelled samples, which the splits' indices refer to
    truth : the labels, with the classes' names and colours
    sample_shape : None for a scene
    standings : for each kind of split, the scores of all methods
    notes : what could not be done
    record : the settings, seeds, versions and hashes
    """

    title: str
    credit: str
    pixels: Pixels
    truth: Labels
    sample_shape: tuple[int, ...] | None
    standings: dict[str, ScoreTable]
    sweeps: list[Sweep]
    notes: list[str]
    record: dict[str, Any]
    files: tuple[Path, ...]

    def __getitem__(self, split: str) -> ScoreTable:
        return self.standings[split]

    @property
    def first(self) -> ScoreTable:
        return next(iter(self.standings.values()))

    @property
    def unit(self) -> str:
        return "pixel" if self.sample_shape is None else "sample"

    @property
    def findings(self) -> list[str]:
        """What was found, in plain words."""
        return findings(self)

    def table(self, name: str = "summary") -> pd.DataFrame:
        """One of the tidy tables: "summary", "runs", "classes", "confusion" or "sweeps"."""
        import pandas as pd

        header, *rows = tidy.TABLES[name](self)
        return pd.DataFrame(rows, columns=header)

    def save(self, folder: PathLike) -> None:
        """Write the report, the tables and the record into a folder."""
        from cubefold.report.comparison_page import write_comparison

        folder = Path(folder).expanduser()
        for name, table in tidy.TABLES.items():
            header, *rows = table(self)
            if rows or (folder / f"{name}.csv").exists():
                write_table(folder / f"{name}.csv", header, rows, self.files)
        record = json.dumps(self.record, indent=2, default=lambda path: _relative(path, folder))
        for name, text in (("record.json", record + "\n"), ("table.tex", latex_tables(self))):
            with atomic_output(folder / name, self.files) as draft:
                draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        write_comparison(folder / "report.html", self)

    def __repr__(self) -> str:
        return comparison_text(self)


def _relative(path: Path, folder: Path) -> str:
    """So that the record still runs after the data and the results have moved together."""
    folder = folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()

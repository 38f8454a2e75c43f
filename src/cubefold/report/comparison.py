"""A finished comparison, and the files that it is saved as."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from cubefold.evaluation.results import ComparisonResults
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.report import tidy
from cubefold.report.findings import findings
from cubefold.report.latex import latex_tables
from cubefold.report.terminal import comparison_text
from cubefold.report.text import assumed

if TYPE_CHECKING:
    import pandas as pd

KIND = "comparison"
FILE_NAMES = ("report.html", "table.tex", "record.json", *(f"{name}.csv" for name in tidy.TABLES))


class Comparison(ComparisonResults):
    """What :func:`cubefold.compare` found. ``print`` shows its table and its findings.

    ``comparison["random"]["lda"].overall`` is the mean and the spread of one method's OA.
    """

    @property
    def findings(self) -> list[str]:
        """What was found, in plain words."""
        return findings(self)

    def table(self, name: str = "summary") -> pd.DataFrame:
        """One of the tidy tables: "summary", "runs", "classes", "confusion" or "sweeps"."""
        import pandas as pd

        header, *rows = tidy.TABLES[name](self)
        return pd.DataFrame(rows, columns=header)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the report, the tables and the record into a folder."""
        from cubefold.report.comparison_page import write_comparison

        folder, output = Path(folder).expanduser(), Output(KIND, self.files, overwrite)
        output.check_folder(folder, FILE_NAMES)
        for name, table in tidy.TABLES.items():
            header, *rows = table(self)
            if rows or (folder / f"{name}.csv").exists():
                write_table(folder / f"{name}.csv", header, rows, output)
        record = json.dumps(self.record, indent=2, default=lambda path: _relative(path, folder))
        output.write_text(folder / "record.json", record + "\n")
        output.write_text(folder / "table.tex", latex_tables(self))
        write_comparison(folder / "report.html", self, output)

    def __str__(self) -> str:
        return comparison_text(self)

    def __repr__(self) -> str:
        return str(self) + assumed(self.assumptions)


def _relative(path: Path, folder: Path) -> str:
    """So that the record still runs after the data and the results have moved together."""
    folder = folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()

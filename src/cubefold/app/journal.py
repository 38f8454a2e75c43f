"""Every change to the labels, on disk in the order in which it was made.

SQLite makes each step whole or absent after a kill, and keeps a second server out.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cubefold.errors import CubefoldError
from cubefold.io.outputs import Output
from cubefold.spatial.tiles import Window

FILE_NAME = "strokes.sqlite"
LABEL = np.dtype("<u2")
APPLICATION = int.from_bytes(b"cubf")

TABLES = f"""
BEGIN;
PRAGMA application_id = {APPLICATION};
CREATE TABLE cubes (key TEXT PRIMARY KEY, name TEXT, height INT, width INT);
CREATE TABLE steps (id INTEGER PRIMARY KEY, kind TEXT, classes TEXT);
CREATE TABLE patches (step INT, cube TEXT, row INT, col INT, height INT, width INT, data BLOB);
CREATE INDEX by_step ON patches (step);
COMMIT;
"""


class LabelClass(NamedTuple):
    value: int
    name: str
    colour: str


class Patch(NamedTuple):
    """The labels in a box of one cube, compressed."""

    cube: str
    top: int
    left: int
    height: int
    width: int
    data: bytes

    @classmethod
    def of(cls, cube: str, box: Window, values: np.ndarray) -> "Patch":
        data = zlib.compress(np.ascontiguousarray(values, LABEL).data, 1)
        return cls(cube, int(box[0].start), int(box[1].start), len(values), values.shape[1], data)

    @property
    def box(self) -> Window:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self.data), LABEL).reshape(self.height, self.width)


class Edit(NamedTuple):
    """All the classes as they are afterwards, and the labels that change."""

    classes: tuple[LabelClass, ...]
    patches: tuple[Patch, ...] = ()


class Journal:
    """The steps of one output folder. One thread at a time may use it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        if not self.path.is_file():
            Output("strokes").check(self.path)
            folder.mkdir(parents=True, exist_ok=True)
        with self._explaining():
            self._db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        try:
            with self._explaining():
                self._claim()
        except CubefoldError:
            self.close()
            raise

    def _claim(self) -> None:
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE; COMMIT;"
        )
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchall():
            self._db.executescript(TABLES)
        if self._db.execute("PRAGMA application_id").fetchall() != [(APPLICATION,)]:
            raise sqlite3.DatabaseError("it is another program's file")

    def cubes(self) -> dict[str, tuple[str, tuple[int, int]]]:
        """The name and size of each cube that was ever opened here, by its key."""
        with self._explaining():
            rows = self._db.execute("SELECT * FROM cubes").fetchall()
        return {key: (name, (height, width)) for key, name, height, width in rows}

    def add_cube(self, key: str, name: str, size: tuple[int, int]) -> None:
        with self._explaining(), self._db:
            self._db.execute("INSERT INTO cubes VALUES (?, ?, ?, ?)", (key, name, *size))

    def steps(self) -> Iterator[tuple[str, Edit]]:
        with self._explaining():
            for step, kind, text in self._db.execute("SELECT * FROM steps ORDER BY id").fetchall():
                rows = self._db.execute("SELECT * FROM patches WHERE step = ?", (step,))
                classes = tuple(LabelClass(*each) for each in json.loads(text))
                yield kind, Edit(classes, tuple(Patch(*row[1:]) for row in rows))

    def append(self, kind: str, edit: Edit) -> None:
        """When this returns, the step is on disk."""
        with self._explaining(), self._db:
            row = kind, json.dumps(edit.classes)
            step = self._db.execute("INSERT INTO steps VALUES (NULL, ?, ?)", row).lastrowid
            rows = [(step, *patch) for patch in edit.patches]
            self._db.executemany("INSERT INTO patches VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise CubefoldError(
                    f"{self.path} is in use by another `cubefold label`. "
                    "Use its page, stop it, or choose another folder."
                ) from error
            raise CubefoldError(
                f"Cannot keep the strokes in {self.path}: {error}. "
                "Check the disk's space and rights, or choose another folder."
            ) from error

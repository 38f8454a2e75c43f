"""The cubes, their classes and their labels, with undo and redo."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from cubefold.app.journal import LABEL, Edit, Journal, LabelClass, Patch
from cubefold.data.labels import Labels
from cubefold.data.nodata import sample_places
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.messages import notice


@dataclass(frozen=True, eq=False)
class Cube:
    """``key`` comes from its values, so it finds its labels again after a move or a new name."""

    key: str
    name: str
    scene: Scene


class Project:
    """What the journal's steps add up to. Hold ``lock`` to read or change several things as one.

    Attributes
    ----------
    labels : an array for each cube of the folder, open or not, by its key
    revision : the number of steps so far
    painted : the number of steps that changed a label, and not only a name or a colour
    """

    def __init__(self, folder: Path, scenes: Sequence[Scene], name: str = "scene") -> None:
        """``name`` is for a scene that has no file."""
        self.folder, self.lock = folder, threading.RLock()
        self.classes: tuple[LabelClass, ...] = ()
        self.revision = self.painted = 0
        self.history: dict[str, list[Edit]] = {"undo": [], "redo": []}
        keys = _keys_of(scenes)
        self._journal = Journal(folder)
        self.cubes = [self._enter(*pair, name) for pair in zip(keys, scenes, strict=True)]
        known = self._journal.cubes()
        self.labels = {key: np.zeros(size, LABEL) for key, (_, size) in known.items()}
        self._counts = {key: np.zeros(2**16, np.int64) for key in known}
        for kind, edit in self._journal.steps():
            self._take(kind, edit)
        if absent := [known[k][0] for k in known if k not in keys and self.counts(k)]:
            notice(f"{folder} also holds labels of {', '.join(absent)}. They are kept, but unused.")

    def commit(self, kind: str, edit: Edit | None = None) -> None:
        """Take a step: "start", which cannot be undone, "edit", "undo" or "redo"."""
        with self.lock:
            if edit is None:
                if not self.history[kind]:
                    return
                edit = self.history[kind][-1]
            self._journal.append(kind, edit)
            self._take(kind, edit)

    def counts(self, key: str) -> dict[int, int]:
        """The number of pixels of each class that a cube has."""
        counts = {each.value: int(self._counts[key][each.value]) for each in self.classes}
        return {value: pixels for value, pixels in counts.items() if pixels}

    @property
    def labelled(self) -> list[Cube]:
        return [cube for cube in self.cubes if self.counts(cube.key)]

    @property
    def can_map(self) -> bool:
        return len({value for cube in self.cubes for value in self.counts(cube.key)}) > 1

    def snapshot(self, cube: Cube) -> Labels:
        """A copy of a cube's labels, with the classes' names and colours."""
        with self.lock:
            largest = max((each.value for each in self.classes), default=0)
            values = self.labels[cube.key].astype(np.min_scalar_type(largest))
            names = {each.value: each.name for each in self.classes}
            colours = {each.value: rgb(each.colour) for each in self.classes}
        return Labels(values, names, colours, georeference=cube.scene.georeference)

    def close(self) -> None:
        with self.lock:
            self._journal.close()

    def _take(self, kind: str, edit: Edit) -> None:
        before = []
        for patch in edit.patches:
            old, new = self.labels[patch.cube][patch.box], patch.values
            before.append(Patch.of(patch.cube, patch.box, old))
            changed = old != new
            for values, sign in ((old, -1), (new, 1)):
                self._counts[patch.cube] += sign * np.bincount(values[changed], minlength=2**16)
            old[changed] = new[changed]
        if kind in self.history:
            self.history[kind].pop()
        else:
            self.history["redo"].clear()
        if kind != "start":
            inverse = Edit(self.classes, tuple(before))
            self.history["redo" if kind == "undo" else "undo"].append(inverse)
        self.classes = edit.classes
        self.revision += 1
        self.painted += bool(edit.patches)

    def _enter(self, key: str, scene: Scene, unnamed: str) -> Cube:
        known = self._journal.cubes()
        if key in known:
            return Cube(key, Path(known[key][0]).name, scene)
        stem = scene.files[0].stem if scene.files else unnamed
        stem = stem.encode(errors="replace").decode()
        taken = {name.casefold() for name, _ in known.values()}
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if each.casefold() not in taken)
        self._journal.add_cube(key, name, scene.size)
        return Cube(key, name, scene)


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def hex_colour(colour: Sequence[int]) -> str:
    return "#" + bytes(map(int, colour)).hex()


def _keys_of(scenes: Sequence[Scene]) -> list[str]:
    keys: list[str] = []
    for scene in scenes:
        sample = np.nan_to_num(scene.stored(*sample_places(scene.size))).astype("<f8")
        key = hashlib.sha256(repr(scene.size).encode() + sample.tobytes()).hexdigest()
        if key in keys:
            twin = scenes[keys.index(key)]
            raise CubefoldError(f"{scene.name} holds the same cube as {twin.name}. Give it once.")
        if scene.shape[2] != scenes[0].shape[2]:
            raise CubefoldError(
                f"{scene.name} has {scene.shape[2]} bands, but {scenes[0].name} has "
                f"{scenes[0].shape[2]}. Label them in separate folders."
            )
        keys.append(key)
    return keys

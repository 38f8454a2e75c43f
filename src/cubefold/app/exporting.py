"""Write the labels, the maps and the model, and say how to make them again."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubefold.app.mapping import CubeMap
from cubefold.app.project import Cube, Project
from cubefold.io.outputs import Output
from cubefold.io.writers import write_features, write_map

MODEL = "model.cubefold"
PREDICT_OPTIONS = ("variable", "axes", "white", "dark")


@dataclass(frozen=True)
class Exporter:
    """Exports a project.

    Attributes
    ----------
    sources : the path that each cube was opened from, if any
    reading : the options that they were opened with
    inputs : the files that must stay unchanged
    """

    project: Project
    sources: Sequence[Path | None]
    reading: Mapping[str, Any]
    inputs: Sequence[Path]
    overwrite: bool

    def path(self, cube: Cube, kind: str) -> Path:
        return self.project.folder / f"{cube.name}_{kind}.tif"

    def check(self) -> None:
        """Refuse now, and not after an hour of painting, what an export could not replace."""
        for cube in self.project.cubes:
            for kind in ("labels", "map"):
                Output(kind, self.inputs, self.overwrite).check(self.path(cube, kind))
        Output("model", self.inputs, self.overwrite).check(self.project.folder / MODEL)

    def __call__(self, maps: Sequence[CubeMap]) -> dict[str, Any]:
        """The files written, and the commands that repeat them."""
        from cubefold.workflows.applying import predict
        from cubefold.workflows.fitting import fit

        self.check()
        project, replace = self.project, self.overwrite
        with project.lock:
            labels = {cube: project.snapshot(cube) for cube in project.cubes}
            labelled, can_map = project.labelled, project.can_map
        files = [self.path(cube, "labels") for cube in labels]
        for path, own in zip(files, labels.values(), strict=True):
            write_map(path, own, self.inputs, overwrite=replace)
        if not can_map:
            return {"files": list(map(str, files)), "commands": []}

        # From the files just written, so that the commands below do just the same.
        sources = {cube: self._source(cube) for cube in project.cubes}
        given, saved = [self.path(cube, "labels") for cube in labelled], project.folder / MODEL
        model = fit([cube.scene for cube in labelled], given, output=saved, overwrite=replace)
        pairs = [
            word for cube, own in zip(labelled, given, strict=True) for word in (sources[cube], own)
        ]
        commands = [self._command(self.reading, "fit", *pairs, "-o", saved)]
        for each in maps:
            cube, path = each.cube, self.path(each.cube, "map")
            if len(maps) == 1:
                result = each.session.update(given[0])
                commands.insert(0, self._command(self.reading, "classify", *pairs, "-o", path))
            else:
                result = predict(model, cube.scene, confidence=True)
                # The model repeats the rest of the preparation by itself.
                opening = {k: v for k, v in self.reading.items() if k in PREDICT_OPTIONS}
                words = saved, sources[cube], "-o", path, "--confidence"
                commands.append(self._command(opening, "predict", *words))
            result.files = (*result.files, *self.inputs)
            result.save(path, confidence=True, overwrite=replace)
            files += [path, self.path(cube, "map_confidence")]
        return {"files": list(map(str, [*files, saved])), "commands": commands}

    def _source(self, cube: Cube) -> Path:
        """A cube that is only in memory gets a file, for the commands to name."""
        if source := self.sources[self.project.cubes.index(cube)]:
            return source
        path = self.path(cube, "cube")
        write_features(path, cube.scene.read(), cube.scene.georeference, overwrite=self.overwrite)
        return path

    def _command(self, reading: Mapping[str, Any], *words: object) -> str:
        has_files = all(self.sources)  # a cube that was written here is prepared already
        options = [word for k, v in reading.items() if has_files for word in (f"--{k}", v)]
        return shlex.join(map(str, ["cubefold", *words, *options]))

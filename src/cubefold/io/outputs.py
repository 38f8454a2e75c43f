"""The one rule for what an output may replace: only our own, unedited, of the same kind.

A table or an array has no place to say who wrote it. So each output gets a record: a hash of its
name and content, and its kind. That is an extended attribute of the file, which leaves a folder
of maps with nothing but maps. Where the system has none, it is a line in a hidden file beside it.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike, atomic_output, atomic_pair

ATTRIBUTE, RECORDS = "user.cubefold.output", ".cubefold-outputs"


@dataclass(frozen=True)
class Output:
    """Leave to write files of one kind.

    Attributes
    ----------
    kind : what they are, such as "map" or "score report"
    inputs : the files that the job reads, which are never replaced
    overwrite : whether any other file may be
    """

    kind: str
    inputs: Sequence[PathLike] = ()
    overwrite: bool = False

    def check(self, path: PathLike) -> Path:
        """Refuse a path that cannot take a new file. Call this before long work too."""
        path = Path(path).expanduser()
        if path.is_file():
            self._check_replaceable(path)
        elif path.is_dir():
            raise CubefoldError(f"{path} is a folder. Give the name of a file to write.")
        elif path.exists():
            raise CubefoldError(f"{path} is not an ordinary file. Choose another output name.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise CubefoldError(f"Cannot write {path}: {folder} is not a writable folder.")
        return path

    def check_folder(self, folder: PathLike, names: Sequence[str]) -> list[Path]:
        return [self.check(Path(folder, name)) for name in names]

    @contextmanager
    def file(self, path: PathLike) -> Iterator[Path]:
        """Yield a temporary path with the same extension, which becomes ``path`` on success."""
        path = self.check(path)
        with _without_overviews(path), atomic_output(path) as draft:
            yield draft
            self._record(path, draft)

    @contextmanager
    def pair(self, header: Path, data: Path) -> Iterator[tuple[Path, Path]]:
        """As :meth:`file`, for two files that change as one."""
        paths = self.check(header), self.check(data)
        with _without_overviews(data), atomic_pair(*paths) as drafts:
            yield drafts
            for path, draft in zip(paths, drafts, strict=True):
                self._record(path, draft)

    def write_text(self, path: PathLike, text: str) -> None:
        with self.file(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")

    def remove(self, path: PathLike) -> None:
        """Take away an earlier output that the new ones would leave out of date."""
        with _without_overviews(path := self.check(path)):
            path.unlink(missing_ok=True)

    def kinds_of(self, path: Path) -> set[str]:
        """What a file was written as, if it is ours and has not changed since."""
        records = ""
        with suppress(AttributeError, OSError):
            records += os.getxattr(path, ATTRIBUTE).decode("latin-1")
        with suppress(OSError):
            records += path.with_name(RECORDS).read_text("latin-1")
        after = records.split(_signature(path, path))[1:] if records else []
        return {text.partition("\n")[0].strip() for text in after}

    def _check_replaceable(self, path: Path) -> None:
        read = (Path(each).expanduser() for each in self.inputs)
        if any(each.exists() and path.samefile(each) for each in read):
            raise CubefoldError(f"{path} is one of the inputs. Choose another output name.")
        if self.overwrite or not path.stat().st_size or self.kind in (kinds := self.kinds_of(path)):
            return
        cause = f"is not known to be cubefold's own unedited {self.kind}"
        if kinds:
            cause = f"holds another kind of result ({min(kinds)})"
        raise CubefoldError(
            f"{path} {cause}, and would be lost. Choose another name, or give --overwrite "
            "(overwrite=True in Python)."
        )

    def _record(self, path: Path, draft: Path) -> None:
        line = f"{_signature(path, draft)} {self.kind}\n"
        try:
            os.setxattr(draft, ATTRIBUTE, line.encode())
        except (AttributeError, OSError):
            # Before the rename, and only ever appended, so that no kill or rival loses a line.
            with suppress(OSError), path.with_name(RECORDS).open("a+", encoding="latin-1") as file:
                file.seek(0)
                file.write("" if line in file.read() else line)


def _signature(path: Path, content: Path) -> str:
    with content.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(os.fsencode(path.name))).hexdigest()


@contextmanager
def _without_overviews(path: Path) -> Iterator[None]:
    """Remove what a GIS keeps beside an earlier output, or it would go on showing that one."""
    existed = path.is_file()
    yield
    for suffix in (".ovr", ".aux.xml") if existed else ():
        path.with_name(path.name + suffix).unlink(missing_ok=True)

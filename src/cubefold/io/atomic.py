"""Files appear whole or not at all. What they may replace is for ``outputs`` to say."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cubefold.errors import CubefoldError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which becomes ``path`` on success."""
    with _draft_of(path) as draft:
        yield draft
        _finish(path, draft)
        draft.replace(path)


@contextmanager
def atomic_pair(header: Path, data: Path) -> Iterator[tuple[Path, Path]]:
    """As :func:`atomic_output`, for two paths in one folder, which change as one."""
    with _draft_of(header) as header_draft, _draft_of(data) as data_draft:
        yield header_draft, data_draft
        _finish(header, header_draft)
        _finish(data, data_draft)
        is_ordinary = header.exists() and not header.is_symlink()
        if is_ordinary and header.read_bytes() == header_draft.read_bytes():
            header_draft.unlink()
            data_draft.replace(data)
        elif os.name != "posix" or not _switch_together({header: header_draft, data: data_draft}):
            _replace_in_turn(header, header_draft, data, data_draft)


def _switch_together(drafts: dict[Path, Path]) -> bool:
    """Replace several files in one step; False, with nothing changed, on a disk without links.

    Only one name can change at a time. So each name first becomes a link, through ``now``, to
    its earlier file. Then ``now`` turns to the new files, and those take the places of the links.
    """
    import shutil

    stage = next(iter(drafts.values())).with_suffix("")
    now = stage / "now"
    links = {path: Path(stage.name, now.name, path.name) for path in drafts}

    def point(name: Path, target: PathLike) -> None:
        (stage / "link").symlink_to(target)
        (stage / "link").replace(name)

    def settle() -> None:
        for path, target in links.items():
            if path.is_symlink() and path.readlink() == target:
                if path.exists():
                    (now / path.name).replace(path)
                else:
                    path.unlink()
        shutil.rmtree(stage, ignore_errors=True)

    def prepare() -> bool:
        with suppress(OSError):
            for folder in (stage, stage / "old", stage / "new"):
                folder.mkdir()
            now.symlink_to("old")
            for path in filter(Path.exists, drafts):
                (stage / "old" / path.name).hardlink_to(path.resolve())
            return True
        return False

    try:
        if has_links := prepare():
            for path, draft in drafts.items():
                draft.replace(stage / "new" / path.name)
                point(path, links[path])
            point(now, "new")
        settle()
    except BaseException:  # Ctrl-C may come while it settles, too
        settle()
        raise
    return has_links


def _replace_in_turn(header: Path, header_draft: Path, data: Path, data_draft: Path) -> None:
    """For a moment the data has no header, but it never has a wrong one."""
    with _draft_of(header) as old:
        try:
            if header.exists():
                header.replace(old)
            data_draft.replace(data)
            header_draft.replace(header)
            old.unlink(missing_ok=True)
        finally:
            fitting = old if data_draft.exists() else header_draft
            if fitting.exists():
                fitting.replace(header)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{os.urandom(6).hex()}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise CubefoldError(
            f"Cannot write {path}: {error.strerror or error}. Check the disk's space and rights."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _finish(path: Path, draft: Path) -> None:
    with draft.open("r+b", buffering=0) as file:
        # NumPy says nothing if its last write fails, but then one more byte fails too.
        size = file.seek(0, os.SEEK_END)
        file.write(b"\0")
        file.truncate(size)
        os.fsync(file.fileno())  # or a power cut after the rename could leave an empty file
    # A result that was kept private stays so when it is made again.
    with suppress(OSError):  # there is no earlier one, or the disk has no rights
        draft.chmod(path.stat().st_mode & 0o777)

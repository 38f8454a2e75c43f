"""The ``cubefold`` command: each module here parses, calls one workflow and prints."""

import atexit
import gc
import io
import logging
import pkgutil
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

import click

from cubefold.errors import CubefoldError
from cubefold.messages import Message, collecting, listening

ORDER = (
    "demo info label classify fit predict transform score compare suggest cohort reproduce methods"
)


class Commands(click.Group):
    """Loads a command's module only when it is used, and turns errors into short messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        present = {module.name for module in pkgutil.iter_modules(__path__)}
        return [name for name in ORDER.split() if name in present]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return import_module(f"{__name__}.{cmd_name}").command if known else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _speaking_plainly():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CubefoldError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            from cubefold.arrays.blocks import out_of_memory_message  # --help needs no NumPy

            raise click.ClickException(out_of_memory_message()) from error


class _StatusLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _print(message: Message) -> None:
    if message.is_new:
        click.echo(f"{'Warning: ' if message.category else ''}{message.text}", err=True)


def _print_warnings(caught: list[warnings.WarningMessage]) -> None:
    for text in dict.fromkeys(str(each.message) for each in caught):
        _print(Message(text, Warning))


@contextmanager
def _speaking_plainly() -> Iterator[None]:
    """Send messages to standard error, and the libraries' warnings without their line numbers."""
    logger, handler = logging.getLogger("cubefold"), _StatusLines()
    with ExitStack() as stack:
        stack.enter_context(listening(_print))
        stack.enter_context(collecting())  # so that each is printed once
        stack.callback(_print_warnings, stack.enter_context(warnings.catch_warnings(record=True)))
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        if threading.current_thread() is threading.main_thread():
            # Exit by an exception, so that unfinished drafts are removed on the way out.
            for stop in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
                if signal.getsignal(stop) == signal.SIG_DFL:  # nohup keeps its meaning
                    signal.signal(stop, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, stop, signal.SIG_DFL)
        yield


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cubefold", prog_name="cubefold")
def main() -> None:
    """From a hyperspectral cube and a few labels to features, a map and an honest accuracy.

    Start with `cubefold demo`. An output's extension picks its format.
    """
    # Python would search all that it has imported for cycles, just before it lets go of it all.
    atexit.register(gc.freeze)
    # Windows gives a pipe its own code page, which may lack the letters of a class's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

"""What was assumed about an input: said where it is decided, and kept with the result.

A message goes to the listener of the running job, which a context variable holds, so jobs on
different threads never hear each other. With no listener, it is logged or becomes a warning.
"""

import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

from cubefold.errors import CubefoldWarning

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NAME_OR_NUMBER = re.compile(r"\S*(?:[\d/\\]|\.\w)\S*")


class Message(NamedTuple):
    """One sentence.

    Attributes
    ----------
    category : the kind of warning, if the user should check what it says
    is_new : false if the user has been told already, as when a scene was opened earlier
    """

    text: str
    category: type[Warning] | None = None
    is_new: bool = True


def _tell_python(message: Message) -> None:
    if message.is_new and message.category:
        warnings.warn(message.text, message.category, stacklevel=5)
    elif message.is_new:
        logging.getLogger("cubefold").info(message.text)


_listener: ContextVar[Callable[[Message], None]] = ContextVar("listener", default=_tell_python)
_heard: ContextVar[dict[str, Message]] = ContextVar("heard")


def send(message: Message) -> None:
    _listener.get()(message)


def notice(text: str) -> None:
    """Say what was assumed."""
    send(Message(text))


def warn(text: str, category: type[Warning] = CubefoldWarning) -> None:
    """Say what was assumed, where the user should check it."""
    send(Message(text, category))


def recall(opened: object) -> None:
    """Carry what was assumed of an input that is open already into the job's result."""
    for text in getattr(opened, "assumptions", ()):
        send(Message(text, is_new=False))


@contextmanager
def listening(listener: Callable[[Message], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collecting(pass_on: bool = True) -> Iterator[dict[str, Message]]:
    """The messages of a block by their text, each once and in order."""
    heard: dict[str, Message] = {}
    outer = _listener.get()

    def keep(message: Message) -> None:
        if heard.setdefault(message.text, message) is message and pass_on:
            outer(message)

    token = _heard.set(heard)
    try:
        with listening(keep):
            yield heard
    finally:
        _heard.reset(token)


def heard_so_far() -> list[str]:
    """What the running job has assumed, for a report that it writes before it returns."""
    return [*_heard.get()]


def with_assumptions(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Add what a function assumes to the ``assumptions`` of the new object that it returns."""

    @wraps(job)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with collecting() as heard:
            result = job(*arguments, **keywords)
        is_new = all(result is not each for each in (*arguments, *keywords.values()))
        if is_new and hasattr(result, "assumptions"):
            object.__setattr__(result, "assumptions", tuple(heard))
        return result

    return run


@contextmanager
def one_notice_of_each_kind() -> Iterator[None]:
    """For many files: say once the notices that differ only in file names and numbers."""
    try:
        with collecting(pass_on=False) as heard:
            yield
    finally:
        kinds = defaultdict(list)
        for message in sorted(heard.values(), key=lambda each: each.text):
            kinds[message.text if message.category else _kind(message.text)].append(message)
        for first, *others in kinds.values():
            more = f" Likewise for {len(others):,} more." * bool(others)
            send(first._replace(text=first.text + more))


def _kind(text: str) -> str:
    return _NAME_OR_NUMBER.sub("", text)


def under(headline: str, assumptions: Iterable[str]) -> str:
    """A result's ``repr``: its headline, and a line for each assumption."""
    return "\n".join([headline, *(f"- {text}" for text in assumptions)])

"""Stopping promptly on Ctrl-C and SIGTERM."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from fastnn.outputs import discard_drafts

SIGNALLED = 128
"""The exit code, to which a signal adds its number."""
_STOPS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 0.6
_FAREWELL = "fastnn.farewell"


def set_farewell(words: Callable[[], str]) -> None:
    """What to tell the user if a signal stops this command."""
    click.get_current_context().meta[_FAREWELL] = words


def exit_at_once(number: int) -> NoReturn:
    discard_drafts()
    os._exit(SIGNALLED + number)


@contextmanager
def stopping(context: click.Context) -> Iterator[None]:
    """On a signal, say farewell and exit. The work inside must be safe against a kill.

    Python runs a handler only between bytecodes, so a signal during a long call, such as LLVM's
    or a slow disk's, would wait. A watching thread ends the process if the orderly way is late.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    said = threading.Lock()

    def say_farewell() -> None:
        if said.acquire(blocking=False):
            words = context.meta.get(_FAREWELL, lambda: "Interrupted.")
            print(words(), file=sys.stderr, flush=True)

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            # Python would print the interrupt, and drop it, if it landed in a finaliser.
            sys.unraisablehook = lambda _: None
            raise KeyboardInterrupt

    def watch() -> None:
        with listener:
            while byte := listener.recv(1):
                if byte[0] in _STOPS:
                    time.sleep(_GRACE_SECONDS)
                    say_farewell()
                    exit_at_once(byte[0])

    listener, alarm = socket.socketpair()
    alarm.setblocking(False)
    threading.Thread(target=watch, daemon=True).start()
    wakeup = signal.set_wakeup_fd(alarm.fileno())
    handlers = {number: signal.signal(number, interrupt) for number in _STOPS}
    try:
        yield
    except BaseException:
        # A library may have turned the interrupt into an error of its own.
        if not received:
            raise
    finally:
        if not received:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        alarm.close()
    if received:
        say_farewell()
        sys.exit(SIGNALLED + received[0])

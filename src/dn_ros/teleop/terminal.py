"""Non-blocking keyboard input from a terminal."""

import contextlib
import os
import select
import termios
import tty
from typing import Self


class TerminalReader:
    """Reads a terminal in cbreak mode: unbuffered and without echo. Ctrl-C still interrupts."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._original_attributes = termios.tcgetattr(descriptor)
        tty.setcbreak(descriptor)  # also discards pending input

    @classmethod
    def open(cls) -> Self | None:
        """Open standard input, or else /dev/tty, since `ros2 launch` does not forward input.

        Returns None if neither is a terminal, or if this process runs in the background.
        """
        try:
            descriptor = os.dup(0) if os.isatty(0) else os.open("/dev/tty", os.O_RDONLY)
        except OSError:
            return None
        with contextlib.suppress(OSError):  # only a controlling terminal has a foreground group
            if os.tcgetpgrp(descriptor) != os.getpgrp():
                os.close(descriptor)
                return None
        return cls(descriptor)

    def read(self) -> str | None:
        """Return the pending input without blocking, or None if the terminal is disconnected."""
        if not select.select([self._descriptor], [], [], 0)[0]:
            return ""
        try:
            return os.read(self._descriptor, 4096).decode(errors="replace") or None
        except OSError:
            return None

    def close(self) -> None:
        """Restore the terminal's attributes, and close the descriptor."""
        with contextlib.suppress(termios.error):
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._original_attributes)
        os.close(self._descriptor)

"""Showing the story as it happens."""

import os
import shlex
import sys
import textwrap
import time

from harness import Commands

READING_PAUSE_S = 1.0
BOLD, FAINT, GREEN, CYAN = 1, 2, 32, 36


class Narrator:
    def __init__(self, cluster: Commands):
        self.cluster = cluster
        self.watched = sys.stdout.isatty()
        self.chapters = 0

    def styled(self, text: str, style: int) -> str:
        return f"\033[{style}m{text}\033[0m" if self.watched and not os.getenv("NO_COLOR") else text

    def show(self, text: str) -> None:
        print(textwrap.indent(text.rstrip("\n"), "    "), flush=True)

    def chapter(self, title: str, pause: bool = True) -> None:
        if pause and self.watched and self.chapters:
            time.sleep(READING_PAUSE_S)
        self.chapters += 1
        print(self.styled(f"\n{self.chapters}. {title}", BOLD), flush=True)

    def prompt(self, user: str, command: str) -> None:
        self.show(f"{self.styled(f'{user}$', FAINT)} {self.styled(command, CYAN)}")

    def type(self, user: str, command: str) -> str:
        """Runs a command as that user, and shows it with what it prints."""
        self.prompt(user, command)
        printed = self.cluster.output(user, *shlex.split(command))
        if printed:
            self.show(printed)
        return printed

    def claim(self, statement: str, holds: bool) -> None:
        """Nothing is said that has not been checked."""
        if not holds:
            raise AssertionError(f"it is not true that: {statement}\n{self.cluster.diagnose()}")
        self.show(self.styled(f"=> {statement}", GREEN))

"""The rows of table.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"


@dataclass(frozen=True)
class Program:
    name: str
    script: str
    prepare: str = ""
    options: str = ""
    litter: str = ""
    quick: bool = False


def read_table() -> list[Program]:
    rows = tomllib.loads((HERE / "table.toml").read_text())
    return [Program(name, **row) for name, row in rows.items()]

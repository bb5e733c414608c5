"""The #SBATCH lines of other people's scripts, which lie beside the repository and not in it."""

import json
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared/data/directives.jsonl"


def blocks_that_slurm_parses() -> list[list[str]]:
    """Skips the test if they are missing."""
    if not CORPUS.exists():
        pytest.skip(f"there is no {CORPUS}")
    blocks = [json.loads(line) for line in CORPUS.read_text().splitlines()]
    return [each["lines"] for each in blocks if each["kind"] == "sbatch" and each["slurm_parses"]]


def script_of(lines: list[str]) -> str:
    return "\n".join(["#!/bin/bash", *lines, "true\n"])

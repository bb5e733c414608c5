"""Exits with 0 if the check passes, 1 if it fails, and 2 if this machine lacks what it needs."""

import os
import sys
from pathlib import Path

from harness import Cluster, open_testbed
from harness.libraries import preferred_libraries

from . import check


def main() -> int:
    python = os.environ.get("SUBLET_PYTHON") or sys.executable
    program = Path(__file__).with_name("train.py").read_text()
    try:
        driver = check.require_gpu()
        with (
            open_testbed() as testbed,
            preferred_libraries(testbed, driver),
            Cluster(testbed, check.SITE) as cluster,
        ):
            check.require_pytorch(cluster, python)
            print(check.displace_and_compare(cluster, python, program))
    except check.Missing as lack:
        print(f"Not run. It needs {lack}.", file=sys.stderr)
        return 2
    except check.Failed as failure:
        print(f"FAILED: {failure}", file=sys.stderr)
        return 1
    print(
        "Passed: the training job was checkpointed, and its output is that of an undisturbed run."
    )
    return 0


sys.exit(main())

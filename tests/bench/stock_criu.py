"""The same CRIU as Sublet's, run by root with its default options."""

import contextlib
import shutil
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator

from harness import Testbed, read_text

from .holder import Holder, drop_from_cache


@contextlib.contextmanager
def private_shell(folder: Path) -> Iterator[Callable[[str], None]]:
    """Runs commands in a PID namespace, where a job finds its old pids free. All end with it."""
    unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "bash"]
    pipe = subprocess.PIPE
    with subprocess.Popen(unshare, cwd=folder, stdin=pipe, stdout=pipe, text=True) as shell:

        def run(command: str) -> None:
            assert shell.stdin and shell.stdout
            print(f"{{ {command}; }} </dev/null &>shell.log; echo $?", file=shell.stdin, flush=True)
            if shell.stdout.readline() != "0\n":
                raise AssertionError(f"{command}\n{read_text(folder / 'shell.log')}")

        yield run


def dump_and_restore(holder: Holder, testbed: Testbed) -> list[float]:
    criu = testbed.prefix / "libexec/sublet/criu"
    folder = testbed.make_folder("criu")
    image, output = folder / "image", folder / "output"
    image.mkdir()
    with private_shell(folder) as run:
        # CRIU keeps its survey of the kernel only on a tmpfs. Sublet's has made it beforehand too.
        run(f"mount -t tmpfs run /run && {{ {criu} check; test -e /run/criu.kdat; }}")
        run(f"setsid bash -c '{holder.script(testbed)}' &>>{output} & job=$!")
        holder.await_lines(output, "ready")

        began = time.time()
        run(f"{criu} dump --leave-stopped -t $job -D {image} && sync {image}/* {image}")
        dump_s = time.time() - began

        run("kill -KILL -$job; while kill -0 -$job; do sleep 0.01; done; touch go")
        drop_from_cache(image)
        began = time.time()
        run(f"{criu} restore --restore-detached -D {image}")
        restore_s = holder.await_return(output) - began
    shutil.rmtree(folder)
    return [dump_s, restore_s]

"""docs/guide.md, typed in from top to bottom."""

import re

from test_devices import gpu_folder  # noqa: F401

from harness import CONDO
from harness.testbed import REPOSITORY

GUIDE = (REPOSITORY / "docs/guide.md").read_text()
GPU_NODE = """\
NodeName=n4 CPUs=8 RealMemory=8000 Gres=gpu:a100:3
NodeName=n4 Name=gpu Type=a100 File={folder}/gpu[0-2]
"""
RANKS = r"""
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d of %d\n", rank, size);
    return MPI_Finalize();
}
"""
# Each line has a shell of its own, so a file carries their variables.
IN_ONE_SESSION = 'source .session; eval "$1" || exit; set | grep ^[a-z] >.session || :'


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


def test_each_command_works_and_prints_what_the_guide_shows(make_cluster, gpu_folder):  # noqa: F811
    site = CONDO.replace("n[1-4]", "n[1-3]") + GPU_NODE.format(folder=gpu_folder)
    cluster = make_cluster(site)
    cluster.write("jane", ".session", "")
    cluster.write("jane", "ranks.c", RANKS)
    for script in blocks("sh"):
        cluster.write("jane", re.search(r"^# (\S+\.sh)$", script, re.MULTILINE)[1], script)

    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks("console")), re.M):
        if line.startswith(("cat", "sort", "sacct")):
            cluster.wait_for_empty_queue()
        printed = cluster.run("jane", "bash", "-c", IN_ONE_SESSION, "bash", line).stdout
        assert not shown or printed == shown, line

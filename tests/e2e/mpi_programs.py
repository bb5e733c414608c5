"""Small MPI and PMIx programs, compiled for the tests."""

import subprocess

# Rank 0 prints the sum of rank + 1 over all ranks, and for each rank its host and how many ranks
# it shares memory with. The argument says what the last rank does first.
SUM = r"""
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void misbehave(const char *how)
{
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (strcmp(how, "crash") == 0)
        raise(SIGKILL);
    if (strcmp(how, "quit") == 0)
        _exit(0);
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) < 0)
        usleep(10000);
}

/* Over TCP, MPICH 4.0 hangs in MPI_Finalize if a rank gets through it before another has asked it
 * for a receipt. So all ranks owe each other one, and they meet outside MPI before any asks. */
static void settle(int rank, int size)
{
    char name[] = "meeting-XXXXXX";
    if (rank == 0)
        close(mkstemp(name));
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int i = 1; i < size; i++)
        MPI_Sendrecv_replace(&(int){ 0 }, 1, MPI_INT, (rank + i) % size, 0,
                             (rank + size - i) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int fd = open(name, O_WRONLY | O_APPEND);
    write(fd, "", 1);
    while (lseek(fd, 0, SEEK_END) < size)
        usleep(1000);
}

int main(int argc, char **argv)
{
    int rank, size, sum, neighbours;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && rank == size - 1)
        misbehave(argv[1]);
    while (argc > 1 && access("go", F_OK) < 0)
        usleep(10000);
    MPI_Allreduce(&(int){ rank + 1 }, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    char host[32], place[64], *places = calloc(size, sizeof place);
    gethostname(host, sizeof host);
    snprintf(place, sizeof place, "%s/%d", host, neighbours);
    MPI_Gather(place, sizeof place, MPI_CHAR, places, sizeof place, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("sum %d on", sum);
        for (int i = 0; i < size; i++)
            printf(" %s", places + i * sizeof place);
        printf("\n");
    }
    settle(rank, size);
    return MPI_Finalize();
}
"""

# Each rank publishes a number. It then meets only the ranks of its own parity, without gathering
# data, and prints the number of the next rank, which must therefore be fetched.
FETCH = r"""
#include <pmix.h>
#include <stdio.h>

#define CHECK(call) if ((call) != PMIX_SUCCESS) return puts("failed: " #call), 1

int main(void)
{
    pmix_proc_t me, alike[2], next;
    CHECK(PMIx_Init(&me, NULL, 0));
    pmix_value_t mine = { .type = PMIX_UINT32, .data.uint32 = 100 + me.rank }, *theirs;
    CHECK(PMIx_Put(PMIX_GLOBAL, "number", &mine));
    CHECK(PMIx_Commit());
    PMIX_LOAD_PROCID(&alike[0], me.nspace, me.rank % 2);
    PMIX_LOAD_PROCID(&alike[1], me.nspace, me.rank % 2 + 2);
    CHECK(PMIx_Fence(alike, 2, NULL, 0));
    PMIX_LOAD_PROCID(&next, me.nspace, (me.rank + 1) % 4);
    CHECK(PMIx_Get(&next, "number", NULL, 0, &theirs));
    printf("%u got %u\n", me.rank, theirs->data.uint32);
    CHECK(PMIx_Fence(NULL, 0, NULL, 0));
    CHECK(PMIx_Finalize(NULL, 0));
}
"""


def compile_program(path, source, compiler, *flags):
    command = [compiler, "-o", path, "-x", "c", "-", "-x", "none", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def pmix_flags():
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", "pmix"], text=True).split()

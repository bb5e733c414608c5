"""Ranks pass a block around, and each hashes it on the way."""

import hashlib

from mpi4py import MPI

world = MPI.COMM_WORLD
block = bytes([world.rank])
for turn in range(60):
    for _ in range(20):
        block = hashlib.shake_128(block).digest(200_000)
    block = world.sendrecv(block, (world.rank + 1) % world.size)
    heads = world.gather(block[:8].hex())
    if world.rank == 0:
        print(turn, *heads)

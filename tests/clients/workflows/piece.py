"""The work that every engine shares out. A piece stops halfway until there is a file "go"."""

import os
import socket
import sys
import time

PIECES = range(2)
SIZE = 100_000


def note(name, text):
    with open(name, "a") as file:
        print(text, file=file)


def sum_of_squares(piece):
    numbers = range(piece * SIZE, (piece + 1) * SIZE)
    total = sum(n * n for n in numbers[::2])
    note("starts", piece)
    while not os.path.exists("go"):
        time.sleep(0.05)
    note("hosts", socket.gethostname())
    return total + sum(n * n for n in numbers[1::2])


if __name__ == "__main__":
    print(sum_of_squares(int(sys.argv[1])))

"""The longest Collatz sequences, by a pool of processes. The argument says how they start."""

import multiprocessing
import sys


def length(number):
    steps = 0
    while number > 1:
        number = 3 * number + 1 if number % 2 else number // 2
        steps += 1
    return steps


def longest(first):
    return max((length(number), number) for number in range(first, first + 2000))


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        for best in pool.imap(longest, range(1, 360000, 2000)):
            print(*best)

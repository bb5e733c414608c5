"""The guest's program. It saves nothing, and knows nothing of checkpoints.

Each line depends on every random number drawn before it, so any lost or repeated step shows.
"""

import random

ROUNDS = 40
DARTS_PER_ROUND = 1_500_000


def main() -> None:
    draw = random.Random(1).random
    hits = 0
    for done in range(1, ROUNDS + 1):
        hits += sum(draw() ** 2 + draw() ** 2 < 1 for _ in range(DARTS_PER_ROUND))
        estimate = 4 * hits / (done * DARTS_PER_ROUND)
        print(f"round {done} of {ROUNDS}: pi is about {estimate:.8f}", flush=True)


if __name__ == "__main__":
    main()

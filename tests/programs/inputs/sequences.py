"""Writes a random genome with reads of it, and random proteins with relatives of a few."""

import random

BASES, ACIDS = "ACGT", "ACDEFGHIKLMNPQRSTVWY"


def invent(letters, length):
    return "".join(random.choices(letters, k=length))


def mutate(sequence, letters, count):
    changed = list(sequence)
    for place in random.sample(range(len(changed)), count):
        changed[place] = random.choice(letters)
    return "".join(changed)


def write(name, sequences):
    with open(name, "w") as file:
        file.writelines(f">s{number}\n{text}\n" for number, text in enumerate(sequences))


random.seed(1)
genome = invent(BASES, 500_000)
places = random.choices(range(len(genome) - 150), k=40_000)
proteins = [invent(ACIDS, 300) for _ in range(500)]
write("genome.fa", [genome])
write("reads.fa", (mutate(genome[place : place + 150], BASES, 6) for place in places))
write("proteins.fa", proteins)
write("queries.fa", (mutate(protein, ACIDS, 150) for protein in proteins[:6]))

import sys
from pathlib import Path

from harness import CONDO, Cluster, open_testbed, read_text
from harness.stopwatch import time_to_first_line

from .narrator import Narrator

PROGRAM = Path(__file__).with_name("estimate_pi.py")
COMPUTE = f"/usr/bin/python3 {PROGRAM.name}"
GUEST_SCRIPT = f"""\
#!/bin/bash
#SBATCH --job-name=pi --output=pi.out --mem=200
hostname >>starts
{COMPUTE}
"""
OWNER_OPTIONS = ["--partition=foo", "--nodes=2", "--exclusive", "--job-name=urgent"]
OWNED, UNOWNED = ("n1", "n2"), ("n3", "n4")
PROGRESS_BEFORE_RECLAIM = "round 10 "


class Story:
    def __init__(self, cluster: Cluster):
        self.cluster = cluster
        self.narrator = Narrator(cluster)
        self.guest_output = cluster.work("jane") / "pi.out"

    def submit(self, user: str, command: str) -> int:
        job = int(self.narrator.type(user, command).split()[-1])
        self.cluster.wait_for_state(job, "RUNNING")
        return job

    def start_cluster(self) -> None:
        self.narrator.chapter("A cluster of four nodes. Group foo has bought two of them.")
        self.narrator.type("root", f"cat {self.cluster.config_path}")
        self.narrator.prompt("root", f"sublet up --config {self.cluster.config_path}")
        self.cluster.up()
        self.narrator.type("jane", "sinfo")

    def fill_unowned_nodes(self) -> int:
        self.narrator.chapter("Guests get the nodes that nobody owns first. Gus takes both.")
        job = self.submit("gus", "sbatch --nodes=2 --exclusive --wrap 'sleep 600'")
        self.narrator.claim("Gus has n3 and n4.", self.cluster.job(job).nodes == "n[3-4]")
        return job

    def start_guest(self) -> int:
        self.narrator.chapter("Jane is not in foo. She borrows one of its idle nodes.")
        self.cluster.write("jane", PROGRAM.name, PROGRAM.read_bytes())
        self.cluster.write("jane", "pi.sh", GUEST_SCRIPT)
        self.narrator.type("jane", "cat pi.sh")
        job = self.submit("jane", "sbatch --requeue pi.sh")
        self.narrator.type("jane", "squeue")
        node = self.cluster.job(job).nodes
        self.narrator.claim(f"Jane computes on {node}, which is foo's.", node in OWNED)
        self.cluster.wait_for_text(self.guest_output, PROGRESS_BEFORE_RECLAIM)
        self.narrator.type("jane", "tail -n 3 pi.out")
        return job

    def reclaim(self, guest: int) -> tuple[int, float]:
        # No pause for the reader here: Jane's job would use it to finish.
        self.narrator.chapter("Bob is in foo, and wants both of its nodes now.", pause=False)
        self.narrator.prompt("bob", f"sbatch {' '.join(OWNER_OPTIONS)} timed.sh")
        owner, seconds = time_to_first_line(self.cluster, "bob", *OWNER_OPTIONS, then="sleep 600")
        self.narrator.show(f"Submitted batch job {owner.job}")
        self.narrator.claim(
            f"Bob's script began {seconds * 1000:.1f} ms after he started sbatch.",
            self.cluster.job(owner.job).nodes == "n[1-2]",
        )
        parked = self.cluster.wait_for_state(guest, "SUSPENDED")
        self.narrator.type("jane", "squeue")
        last_line = self.narrator.type("jane", "tail -n 1 pi.out")
        self.narrator.claim(
            f"Jane's job was checkpointed after {last_line.split(':')[0]}, and waits for a node.",
            parked.reason == "Checkpointed",
        )
        return owner.job, seconds

    def resume(self, guest: int, blocker: int, owner: int) -> None:
        self.narrator.chapter("Gus leaves, and Jane's job carries on where it stopped.")
        before = read_text(self.guest_output)
        self.narrator.type("gus", f"scancel {blocker}")
        node = self.cluster.wait_for_state(guest, "RUNNING").nodes
        self.cluster.wait_until(lambda: read_text(self.guest_output) != before, "more output")
        self.narrator.type("jane", "squeue")
        self.narrator.type("jane", "tail -n 2 pi.out")
        self.narrator.claim(
            f"Jane has moved to {node}, and Bob keeps his nodes.",
            node in UNOWNED and self.cluster.job(owner).state == "RUNNING",
        )

    def compare(self, guest: int) -> None:
        self.narrator.chapter("Meanwhile she runs the same program undisturbed, and compares.")
        self.narrator.prompt("jane", f"{COMPUTE} >undisturbed.out")
        self.cluster.run("jane", "sh", "-c", f"{COMPUTE} >undisturbed.out", timeout=300)
        state = self.cluster.wait_for_end(guest, timeout=300)
        self.narrator.type("jane", f"sacct -X -j {guest} -o JobID,JobName,State,ExitCode,NodeList")
        starts = self.narrator.type("jane", "cat starts").split()
        self.narrator.claim(
            "Her script was started once, and has completed.",
            len(starts) == 1 and state == "COMPLETED",
        )
        self.narrator.type("jane", "sha256sum pi.out undisturbed.out")
        expected = (self.cluster.work("jane") / "undisturbed.out").read_bytes()
        self.narrator.claim(
            f"All {len(expected)} bytes of her output are those of the undisturbed run.",
            self.guest_output.read_bytes() == expected,
        )

    def play(self) -> float:
        """Returns the seconds that the owner waited."""
        self.start_cluster()
        blocker = self.fill_unowned_nodes()
        guest = self.start_guest()
        owner, seconds = self.reclaim(guest)
        self.resume(guest, blocker, owner)
        self.compare(guest)
        return seconds


def main() -> None:
    with open_testbed() as testbed:
        cluster = Cluster(testbed, CONDO)
        try:
            seconds = Story(cluster).play()
        finally:
            cluster.close()
    print(f"\nThe owner's reclaim took {seconds * 1000:.1f} ms, and the guest lost nothing.")
    print("The cluster and its users are gone again. For one of your own: build/bin/sublet up")


if __name__ == "__main__":
    try:
        main()
    except AssertionError as failure:
        sys.exit(f"\nThe demo failed: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)

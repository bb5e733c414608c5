"""A job's limits on processes and swap, and the account of its peak memory."""

from pathlib import Path

from condo import AWAIT, ONE_NODE, leave, park, start_guest, touch

from harness.leftovers import listed_cgroups

# Forks until it cannot, or has as many children as its user may have, and then waits for "stop".
BOUNDED_FORK_BOMB = """\
#!/usr/bin/perl
$| = 1;
pipe(my $held, my $holder);
my $children = 0;
while ($children < $ARGV[0] && defined(my $pid = fork)) {
    if (!$pid) { close $holder; <$held>; exit }
    $children++;
}
print "stopped at $children\\n";
select(undef, undef, undef, 0.02) until -e "stop";
close $holder;
1 while wait > 0;
"""


def setting(cluster, job, name):
    """A file of the job's cgroups, in whichever hierarchy has it, or else None."""
    for base in listed_cgroups(cluster.dir):
        for path in base.glob(f"job-{job}.*/{name}"):
            return path.read_text().strip()
    return None


def peak_mib(cluster, job):
    text = cluster.sacct(job, "MaxRSS")["MaxRSS"]
    return float(text[:-1]) * {"K": 1 / 1024, "M": 1, "G": 1024}[text[-1]]


def test_a_fork_bomb_stops_at_its_limit_and_the_same_users_other_job_forks_on(make_cluster):
    cluster = make_cluster(ONE_NODE)
    allowed = 600

    def submit(script):
        command = "prlimit", f"--nproc={allowed}", "sbatch", "--parsable"
        script = f"#!/bin/bash\n{AWAIT}\necho ready\n{script}"
        job = int(cluster.output("jane", *command, input=script))
        cluster.wait_for_output("jane", job, "ready")
        return job

    cluster.write("jane", "bomb", BOUNDED_FORK_BOMB)
    bomb = submit(f"await go; exec ./bomb {allowed}")
    neighbour = submit("await full; for i in {1..20}; do (:) & done; wait; echo forked")
    assert setting(cluster, bomb, "pids.max") == str(allowed // 4)

    touch(cluster, "go")
    agent_and_script = 2
    cluster.wait_for_output("jane", bomb, f"stopped at {allowed // 4 - agent_and_script}\n")
    touch(cluster, "full")
    assert cluster.wait_for_end(neighbour) == "COMPLETED"
    assert cluster.job_output("jane", neighbour) == "ready\nforked\n"
    touch(cluster, "stop")
    assert cluster.wait_for_end(bomb) == "COMPLETED"


def test_a_resumed_job_has_no_swap_beyond_its_memory(make_cluster):
    cluster = make_cluster(ONE_NODE)
    job = start_guest(cluster, "echo ready; await stop", "--mem=64")

    def is_held_to_its_memory():
        names = "max", "swap.max", "limit_in_bytes", "memsw.limit_in_bytes", "swappiness"
        v2, swap, v1, both, swappiness = (setting(cluster, job, f"memory.{n}") for n in names)
        limit = str(64 << 20)
        return (v2, swap) == (limit, "0") or (v1 == limit and (both or swappiness) in (limit, "0"))

    assert is_held_to_its_memory()
    leave(cluster, park(cluster, job))
    cluster.wait_until(is_held_to_its_memory, "the limit to be lowered after the restore")


def test_peak_memory_counts_a_short_spike_and_no_page_cache(make_cluster):
    cluster = make_cluster(ONE_NODE)
    spike = cluster.sbatch("jane", "--wrap", "/usr/bin/python3 -c 'b\"x\" * (100 << 20)'")
    writer = cluster.sbatch("jane", "--wrap", "head -c 200M /dev/zero >file")
    assert [cluster.wait_for_end(job) for job in (spike, writer)] == ["COMPLETED"] * 2
    assert 90 < peak_mib(cluster, spike) < 130
    assert peak_mib(cluster, writer) < 30


def test_peak_memory_does_not_count_the_image_of_a_restore(make_cluster):
    cluster = make_cluster(ONE_NODE)
    script = """
        #!/usr/bin/python3
        import os, time
        state = b"x" * (100 << 20)
        print("ready", flush=True)
        while not os.path.exists("stop"):
            time.sleep(0.02)
    """
    job = cluster.sbatch("jane", "--mem=400", script=script)
    cluster.wait_for_output("jane", job, "ready")
    owner = park(cluster, job)
    for path in (cluster.dir / "spool/n1/attempts").glob("*/image/pages*"):
        cluster.run("root", "dd", f"if={path}", "iflag=nocache", "count=0")
    touch(cluster, "stop")
    leave(cluster, owner)
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert 90 < peak_mib(cluster, job) < 140


def test_a_cgroup_that_exists_stays_listed_when_the_executor_restarts(make_cluster):
    cluster = make_cluster(ONE_NODE)
    listing = cluster.dir / "spool/n1/cgroups"
    cluster.kill("n1")
    before = listing.read_text()
    stray = Path(before.splitlines()[-1]) / "stray"
    stray.mkdir()
    listing.write_text(f"{before}{stray}\n{stray}-that-is-gone\n")
    cluster.up()
    assert listing.read_text() == f"{before}{stray}\n"

"""sublet sim. It needs no cluster, and the small traces are worked out by hand."""

import bz2
import gzip
import json
import lzma
import random
import subprocess

import pytest
from pytest import approx

from harness.testbed import REPOSITORY, build_tree

TRACES = REPOSITORY.parent / "shared/data/traces"
HOUR = 3600
OWNER = 7  # The group that belongs to foo.

# At the default rates a whole node is dumped in 10.1 s, and restored in as long.
CONDO = """
NodeName=n[1-2] CPUs=10 RealMemory=50G
PartitionName=all Nodes=ALL Default=YES
PartitionName=foo Nodes=n1 Owner=foo
"""


def job(submit, run, cpus, *, limit=None, group=1, user=1, id=1, used=-1, asked=-1, given=None):
    limit = run if limit is None else limit
    fields = [id, submit, -1, run, given or cpus, -1, used, cpus, limit, asked, 1, user, group]
    return " ".join(map(str, fields + [-1] * 5)) + "\n"


# The third job would delay the second, and the fourth would not.
QUEUE = job(0, 100, 6) + job(1, 50, 8) + job(2, 200, 2) + job(3, 90, 2)


@pytest.fixture
def sim(tmp_path):
    def run(*argv, trace=b"", fails=False):
        result = subprocess.run(
            [build_tree() / "bin/sublet", "sim", *map(str, argv)],
            input=trace.encode() if isinstance(trace, str) else trace,
            capture_output=True,
            cwd=tmp_path,
            timeout=120,
        )
        assert result.returncode == int(fails), result.stderr
        assert not (result.stdout if fails else result.stderr)
        text = (result.stderr if fails else result.stdout).decode()
        return json.loads(text) if "--json" in argv and not fails else text

    return run


@pytest.fixture
def pool(sim):
    return lambda trace, *argv: sim("--cpus", 8, "--json", "-", *argv, trace=trace)


@pytest.fixture
def site(sim, tmp_path):
    def run(jobs, *argv, config=CONDO, owners=f"{OWNER} foo\n", table=False, fails=False):
        (tmp_path / "site.conf").write_text(config)
        (tmp_path / "owners").write_text(owners)
        argv = ("--config", "site.conf", "--owners", "owners", *argv, *["--json"] * (not table))
        return sim(*argv, "-", trace="".join(jobs), fails=fails)

    return run


@pytest.mark.parametrize(
    "trace, policy, jobs, wait, slowdown",
    [
        ("KTH-SP2-easy-schedule", "easy", 28481, 6836.9, 92.58),
        ("KTH-SP2-easy-schedule", "fcfs", 28481, 353776.4, 6814.97),
        ("KTH-SP2-1996-2.1-cln", "easy", 28467, 6836.9, 92.58),
    ],
)
def test_the_kth_trace_gives_the_known_figures(sim, trace, policy, jobs, wait, slowdown):
    """EASY's are from Gaussier, Glesser, Reis and Trystram, SC 2015; FCFS's were recomputed."""
    path = TRACES / f"{trace}.swf.xz"
    if not path.exists():
        pytest.skip(f"{path} is missing")
    figures = sim("--cpus", 100, "--policy", policy, "--json", path)
    assert figures["jobs"] == jobs
    assert figures["mean_wait_s"] == approx(wait, rel=0.01)
    assert figures["mean_bounded_slowdown"] == approx(slowdown, rel=0.01)


def test_only_easy_fills_gaps(pool):
    easy, fcfs = pool(QUEUE), pool(QUEUE, "--policy", "fcfs")
    assert easy["mean_wait_s"] == (0 + 99 + 148 + 0) / 4
    assert easy["mean_bounded_slowdown"] == approx((1 + 149 / 50 + 348 / 200 + 1) / 4)
    assert fcfs["mean_wait_s"] == (0 + 99 + 148 + 147) / 4
    assert fcfs["makespan_s"] == 350


def test_all_ends_of_an_instant_come_before_any_start(pool):
    """After only one of the first two, the last job would seem to fit in a gap."""
    trace = job(0, 10, 4, limit=99) * 2 + job(1, 10, 8) + job(2, 20, 4)
    assert pool(trace)["mean_wait_s"] == (9 + 18) / 4


def test_slowdown_is_bounded_and_runs_are_cut_to_their_limits(pool):
    figures = pool(job(0, 500, 8, limit=29) + job(0, 1, 8, id=2))
    assert figures["max_wait_s"] == 29
    assert figures["mean_bounded_slowdown"] == (1 + 3) / 2


def test_the_table_takes_the_pool_from_the_header_and_counts_what_is_left_out(sim):
    table = sim("-", trace="; MaxProcs: 8\n" + QUEUE + job(5, 0, 1, limit=9))
    assert "Pool of 8 CPUs" in table
    assert "61.8 s" in table
    assert "1 job(s) with no run time" in table


@pytest.mark.parametrize(
    "encode",
    [
        lzma.compress,
        gzip.compress,
        bz2.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"; caf\xe9\n\n" + text.replace(b" ", b" \t").rstrip(),
        lambda text: b"".join(reversed(text.splitlines(True))),
        lambda text: text.replace(b"-1", b"-1.00"),
    ],
    ids=["xz", "gzip", "bzip2", "notepad", "loose", "unsorted", "decimals"],
)
def test_a_trace_may_come_in_many_forms(sim, pool, tmp_path, encode):
    (tmp_path / "a trace").write_bytes(encode(QUEUE.encode()))
    assert sim("a trace", "--json", "--cpus=8") == pool(encode(QUEUE.encode())) == pool(QUEUE)


def test_unusable_jobs_are_counted(pool):
    flawed = job(-1, 5, 1) + job(0, -1, 1) * 2 + job(0, 5, 1, limit=-1) + job(0, 5, -1)
    figures = pool(flawed + job(0, 5, 9) + job(0, 5, -1, given=2))
    assert (figures["jobs"], figures["refused_jobs"]) == (1, 1)
    assert figures["unusable_jobs"] == dict(
        no_submit_time=1, no_run_time=2, no_time_limit=1, no_size=1
    )


@pytest.mark.parametrize(
    "content, complaint",
    [
        (QUEUE + "5 6 7\n", "t.swf:5: the line has 3 fields"),
        (";\n" + job(0, "ten", 1), 't.swf:2: field 4 is "ten", which is not a number'),
        (job("1e30", 1, 1), "t.swf:1: field 2"),
        (job("nan", 1, 1), "t.swf:1: field 2"),
        (QUEUE.encode("utf-16"), "t.swf:1: this is not a line of ASCII or UTF-8"),
        (lzma.compress(QUEUE.encode())[:-30], "cannot read t.swf"),
        ("", "t.swf has no job"),
        (job(0, 5, 1, limit=-1), "1 with no time limit"),
    ],
    ids=["short", "word", "huge", "nan", "utf-16", "cut-off", "empty", "unusable"],
)
def test_a_bad_trace_is_refused(sim, tmp_path, content, complaint):
    (tmp_path / "t.swf").write_bytes(content.encode() if isinstance(content, str) else content)
    assert complaint in sim("--cpus", 8, "t.swf", fails=True)


@pytest.mark.parametrize(
    "argv, complaint",
    [
        ("", "name a trace"),
        ("-", "give --cpus"),
        ("a b", "two traces"),
        ("--cpus 8 nothing", "cannot open nothing"),
        ("--cpus 0 -", "--cpus"),
        ("- --cpus", "--cpus needs a value"),
        ("--polcy=easy -", "did you mean --policy?"),
        ("--policy sjf -", "neither easy nor fcfs"),
        ("--config c --cpus 8 -", "leave out --cpus"),
        ("--dump-rate 1G -", "--dump-rate needs --config"),
        ("--config c --dump-rate 0 -", "--dump-rate"),
        ("--config c --sharing all -", '"all" is not none'),
    ],
)
def test_a_bad_command_is_refused(sim, argv, complaint):
    assert complaint in sim(*argv.split(), trace=QUEUE, fails=True)


def test_help_lists_the_options(sim):
    assert "--transfer-rate" in sim("--help")


def test_the_three_policies_on_one_reclaim(site):
    """One guest has the free node until 1500 s, and the other is on the owner's."""
    jobs = [job(0, 1500, 10), job(0, 2000, 10, id=2), job(1000, 100, 10, group=OWNER)]
    none, requeue, checkpoint = (site(jobs)[name] for name in ("none", "requeue", "checkpoint"))

    assert (none["utilisation"], requeue["utilisation"], checkpoint["utilisation"]) == (0.5, 0.5, 1)
    assert (none["displacements"], none["lost_cpu_h"]) == (0, 0)
    assert (none["owner_mean_wait_s"], none["guest_mean_wait_s"]) == (0, 1500 / 2)

    assert (requeue["displacements"], requeue["restarts"]) == (1, 1)
    assert requeue["lost_cpu_h"] == approx(10 * 1000 / HOUR)
    assert (requeue["owner_mean_wait_s"], requeue["guest_mean_wait_s"]) == (0, 1100 / 2)

    assert (checkpoint["displacements"], checkpoint["restarts"]) == (1, 0)
    assert checkpoint["lost_cpu_h"] == approx(10 * 20.2 / HOUR)
    assert checkpoint["owner_mean_wait_s"] == approx(10.1)
    assert requeue["mean_return_s"] == checkpoint["mean_return_s"] == 100
    assert checkpoint["held_up_cpu_h"] == approx(10 * 10.1 / HOUR)
    assert checkpoint["guest_mean_wait_s"] == approx(120.2 / 2)

    assert "Guests' lost work" in site(jobs, table=True)


# The free node is empty by the time that the owner comes.
MOVE = [job(0, 500, 10), job(0, 2000, 10, id=2), job(1000, 5000, 10, group=OWNER)]


def test_a_guest_that_moves_pays_for_the_transfer(site):
    rates = ("--dump-rate", "10G", "--restore-rate", "25G", "--transfer-rate", "1G")
    figures = site(MOVE, *rates)["checkpoint"]
    assert figures["dump_cpu_h"] == approx(10 * 5.1 / HOUR)
    assert figures["restore_cpu_h"] == approx(10 * (2.1 + 50) / HOUR)


def test_an_owner_that_fits_beside_the_dump_does_not_wait(site):
    figures = site(MOVE, "--used-per-cpu", "2G")["checkpoint"]
    assert figures["owner_mean_wait_s"] == 0
    assert figures["dump_cpu_h"] == approx(10 * 4.1 / HOUR)


def test_memory_in_the_trace_is_requested_and_dumped(site):
    gib = 1 << 20
    jobs = [job(0, 500, 1, asked=50 * gib), job(0, 2000, 10, id=2, used=gib), MOVE[2]]
    assert site(jobs, "--used-per-cpu", "4G")["checkpoint"]["dump_cpu_h"] == approx(21 / HOUR)


def test_a_dump_that_misses_the_deadline_is_given_up(site):
    figures = site(MOVE, config=CONDO + "ReclaimDeadline=5")["checkpoint"]
    assert (figures["restarts"], figures["owner_mean_wait_s"]) == (1, 0)
    assert figures["lost_cpu_h"] == approx(10 * 1000 / HOUR)


def test_a_wide_guest_waits_for_its_own_nodes_and_cannot_run_without_sharing(site):
    results = site([job(0, 2000, 20, id=42), job(1000, 100, 1, group=OWNER)])
    assert results["checkpoint"]["lost_cpu_h"] == approx(20 * 20.2 / HOUR)
    assert results["checkpoint"]["guest_mean_wait_s"] == approx(120.2)
    assert results["requeue"]["lost_cpu_h"] == approx(20 * 1000 / HOUR)
    assert results["none"]["refused_jobs"] == 1
    assert results["none"]["first_refusal"].startswith("job 42: ")
    assert results["none"]["guest_mean_wait_s"] is None


def test_a_guest_that_is_displaced_while_it_resumes_keeps_its_image(site):
    owners = [job(1000, 100, 1, group=OWNER), job(1115, 100, 1, group=OWNER)]
    figures = site([job(0, 2000, 20), *owners])["checkpoint"]
    assert (figures["displacements"], figures["restarts"]) == (2, 0)
    assert figures["restore_cpu_h"] == approx(20 * (4.9 + 10.1) / HOUR)
    assert figures["guest_mean_wait_s"] == approx(225.1)


def test_an_owners_job_that_outgrows_its_nodes_is_a_guest(site):
    results = site([job(0, 10, 11, group=OWNER), job(0, 10, 1, group=OWNER)], "--sharing=requeue")
    assert "checkpoint" not in results
    figures = results["requeue"]
    assert (figures["owner_jobs"], figures["guest_jobs"]) == (1, 1)
    assert figures["owners_as_guests_jobs"] == 1


def test_in_a_busy_condo_every_job_ends_and_checkpoints_discard_nothing(site):
    config = """
        NodeName=n[1-8] CPUs=4 RealMemory=64G
        PartitionName=all Nodes=ALL Default=YES
        PartitionName=foo Nodes=n[1-3] Owner=foo
        PartitionName=bar Nodes=n[4-5] Owner=bar
    """
    pick = random.Random(1).randint
    jobs = [
        job(pick(0, 90000), pick(1, 600), 1 << pick(0, 4), limit=900, group=pick(5, 8))
        for _ in range(1000)
    ]
    results = site(jobs, config=config, owners="7 foo\n8 bar")
    none, requeue, checkpoint = (results[name] for name in ("none", "requeue", "checkpoint"))
    for figures in none, requeue, checkpoint:
        assert figures["owner_jobs"] + figures["guest_jobs"] + figures["refused_jobs"] == 1000
    assert requeue["restarts"] > 50
    assert checkpoint["displacements"] > 50
    assert checkpoint["discarded_cpu_h"] == 0


def test_a_site_without_owners_runs_under_its_own_priorities(sim, tmp_path):
    """By fair share the newcomer's short job goes before the first user's second."""
    trace = job(0, 1000, 1) + job(1, 1000, 1) + job(2, 10, 1, user=2)

    def mean_wait(settings):
        nodes = "NodeName=n CPUs=1 RealMemory=1G\nPartitionName=all Nodes=n Default=YES\n"
        (tmp_path / "c").write_text(nodes + settings)
        return sim("--config", "c", "--json", "-", trace=trace)["none"]["guest_mean_wait_s"]

    assert mean_wait("PriorityType=priority/basic") == approx((999 + 1998) / 3)
    assert mean_wait("PriorityWeightFairshare=100000") == approx((1009 + 998) / 3)


def test_a_map_may_have_comments_and_windows_habits(site):
    figures = site(MOVE, owners=f"\ufeff# Ours\r\n\r\n {OWNER}\tfoo  # Physics\r\n")["none"]
    assert figures["owner_jobs"] == 1


@pytest.mark.parametrize(
    "change, complaint",
    [
        (dict(owners="\nfoo 7"), "owners:2: a line is the number of a group"),
        (dict(owners="7 fooo"), 'owners:1: no partition has Owner=fooo; did you mean "foo"?'),
        (dict(owners="7 foo\n7 foo"), "owners:2: group 7 already belongs to foo"),
        (dict(config=CONDO.replace("Default=YES", "")), "give Default=YES"),
        (dict(config=CONDO.replace("=YES", "=YES State=DOWN")), "2 job(s) were accepted but never"),
    ],
)
def test_a_bad_site_is_refused(site, change, complaint):
    assert complaint in site(MOVE, **change, fails=True)

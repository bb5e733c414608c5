"""The rarer options of a job: each works, is refused by name, or has nothing to do."""

SITE = """
NodeName=n1 Sockets=1 CoresPerSocket=8 RealMemory=8000
NodeName=n2 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=8000
NodeName=n3 Sockets=1 CoresPerSocket=8 RealMemory=8000 TmpDisk=10G
PartitionName=all Nodes=ALL Default=YES
"""

SHOW = "echo $SLURM_JOB_NODELIST $SLURM_JOB_CPUS_PER_NODE $SLURM_NTASKS"


def run_job(cluster, *options, command=SHOW):
    job = cluster.sbatch("jane", "--wait", *options, "--wrap", command)
    return cluster.job_output("jane", job).strip()


def test_nodes_are_chosen_by_what_they_have_or_from_a_file(make_cluster):
    cluster = make_cluster(SITE)
    cluster.write("jane", "hosts", b"# Mine\r\nn1*2\r\n\r\nn3\r\nn1\r\n")
    for options, expected in [
        ("--tmp=2G", "n3 1"),
        ("--sockets-per-node=2 -n1", "n2 2 1"),
        ("--cores-per-socket=3 -N2", "n[1,3] 3(x2) 6"),
        ("-B 2:2:1", "n2 8 4"),
        ("--threads-per-core=2 -n2", "n2 2 2"),
        ("--ntasks-per-core=1 -n2 -w n2", "n2 4 2"),
        ("--ntasks-per-core=1 -n2 -c2 -w n2", "n2 4 2"),
        ("--mincpus=3 -F hosts", "n[1,3] 3(x2)"),
        ("-x ./hosts", "n2 2"),
    ]:
        assert run_job(cluster, *options.split()) == expected, options
    assert run_job(cluster, "-N2-3", "--use-min-nodes", command="echo $SLURM_NNODES") == "2"


def test_squeue_shows_what_a_job_wants_of_its_nodes(make_cluster):
    cluster = make_cluster(SITE)
    cluster.sbatch("jane", "-H", "-n1", "-B1:4", "--tmp=2G", "--mincpus=3", "--wrap=true")
    assert cluster.output("jane", "squeue", "-ho", "%z %H %I %J %d %c") == "1:4:* 1 4 * 2G 3"


def test_a_job_waits_for_all_of_its_least_cpus(make_cluster):
    cluster = make_cluster(SITE)
    first, second = (
        cluster.sbatch("jane", "-wn1", "--mincpus=5", "--wrap=exec sleep 600") for _ in range(2)
    )
    assert run_job(cluster, "-wn3", "--mincpus=8") == "n3 8"
    assert cluster.job(second).state == "PENDING"
    cluster.run("jane", "scancel", first)
    cluster.wait_for_state(second, "RUNNING")


def test_what_every_job_has_anyway_may_be_asked_for(cluster):
    idle = ("--share", "--switches=1@5:00", "--gres-flags=enforce-binding", "--wait-all-nodes=1")
    for command in (["sbatch", "--ignore-pbs", "-WQ", "--wrap"], ["salloc", "-Q", "--no-bell"]):
        assert cluster.run("jane", command[0], *idle, *command[1:], "true").stderr == ""
    assert cluster.run("jane", "srun", *idle, "-X", "--cpu_bind=q", "true").stderr == ""


def test_variables_of_a_job_and_its_steps(cluster):
    script = """
        [ "$SLURM_TMPDIR" = "$TMPDIR" ] && echo $SLURM_OPEN_MODE
        srun -n1 printenv SLURM_NTASKS
        srun -n1 --preserve-env printenv SLURM_NTASKS
        SLURM_WORKING_DIR=/usr srun -n1 pwd
    """
    assert run_job(cluster, "-n2", "--open-mode=append", command=script) == "a\n1\n2\n/usr"


def test_a_job_without_a_count_of_tasks_offers_mpirun_all_its_cpus(cluster):
    show = "echo $SLURM_TASKS_PER_NODE $SLURM_NTASKS"
    assert run_job(cluster, "-N2", "-c2", "--exclusive", command=show) == "4(x2)"
    assert run_job(cluster, "-N2", "-n2", "--exclusive", command=show) == "1(x2) 2"


def test_what_the_cluster_lacks_is_refused_by_name(make_cluster):
    cluster = make_cluster(SITE)
    cluster.write("jane", "job.sh", "#!/bin/sh\n")
    for options, cause in [
        ("--reservation=class", 'no reservation "class"'),
        ("-L matlab:2", 'no license "matlab:2"'),
        ("--container=bundle", "--container is not supported"),
        ("-n1 : -n2", "no heterogeneous jobs"),
        ("--tmp=11G", "lacks the TmpDisk that --tmp asks for"),
        ("-B 4 -n1", "lacks the sockets"),
        ("-B 2:x", "not SOCKETS[:CORES[:THREADS]]"),
        ("--mincpus=9", "needs 9 CPUs on one node"),
        ("--exclusive -s", "exclude each other"),
        ("--no-kill", "--no-kill is not supported"),
        ("--gres-flags=one-task-per-sharing", "is not supported"),
        ("-F missing", "missing: No such file"),
    ]:
        for command in ("sbatch", "srun", "salloc"):
            result = cluster.run("jane", command, *options.split(), "./job.sh", check=False)
            assert result.returncode != 0 and cause in result.stderr, (command, options)
    assert cluster.queue("-t", "all") == []

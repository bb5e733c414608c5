"""A job that is talking to the scheduler when it is displaced goes on as if it had not been."""

import pytest
from condo import TWO_NODES, assert_unharmed_by_moves, details, leave, reclaim, start_guest, touch

# Nobody wants the third node.
SITE = TWO_NODES.replace("Nodes=ALL", "Nodes=n[1-2]") + (
    "NodeName=n3 CPUs=8 RealMemory=8000\nPartitionName=aside Nodes=n3\n"
)


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(SITE)


def test_a_job_inside_sbatch_wait_learns_how_its_one_child_ended(cluster):
    script = """
        sbatch --quiet --wait -p aside -J child -o /dev/null \\
            --wrap 'echo start >>starts; until [ -e go ]; do sleep 0.02; done; exit 7' &
        await starts; echo ready
        wait $!; echo "child: $?"
    """
    guest = start_guest(cluster, script)
    reclaim(cluster)
    cluster.wait_until(lambda: cluster.job(guest).nodes == "n2", "the guest to move")
    # The child ends while its parent is parked.
    owner = reclaim(cluster, user="carol", partition="bar")
    cluster.wait_for_state(guest, "SUSPENDED")
    touch(cluster, "go")
    cluster.wait_until(lambda: not cluster.queue("-n", "child"), "the child to end")
    leave(cluster, owner)

    assert cluster.wait_for_end(guest) == "COMPLETED"
    assert cluster.job_output("jane", guest) == "ready\nchild: 7\n"
    assert len(cluster.queue("-t", "all", "-n", "child")) == 1
    assert (cluster.work("jane") / "starts").read_text() == "start\n"
    assert details(cluster, guest)["Restarts"] == "0"


def test_a_loop_of_squeue_always_gets_its_answer(cluster):
    script = """
        until [ -e stop ]; do
            row=$(squeue -h -j $SLURM_JOB_ID -o %i) && [ "$row" = $SLURM_JOB_ID ] || echo "got $row"
            read -r now </proc/sys/kernel/hostname
            [ "$host" = "$now" ] || echo "ready on $now"
            host=$now
        done
    """
    guest = start_guest(cluster, script)
    assert_unharmed_by_moves(cluster, guest, round_trips=4)

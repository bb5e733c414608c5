"""Jobs on hosts that know their users through sssd or nscd. The real daemons run, from unpacked
packages, in a mount namespace that they share only with the cluster."""

import os
import signal
import subprocess
import textwrap

import pytest
from condo import TWO_NODES, assert_unharmed_by_moves, job_processes, reclaim, start_guest, touch

from harness.leftovers import processes_using
from harness.testbed import REPOSITORY, build_tree

SSSD_CONF = """\
[sssd]
services = nss
domains = campus

[domain/campus]
id_provider = files
passwd_files = /run/campus/passwd
group_files = /run/campus/group
"""

# Only sssd knows ada. The arguments are the unpacked packages and sssd's configuration.
HOST = """
    set -e
    mount -t overlay -o "lowerdir=$1/usr:/usr" overlay /usr
    for folder in /run /var/{lib,cache,log}; do mount -t tmpfs -o mode=755 none $folder; done
    mkdir -p /run/{campus,nscd} /var/cache/nscd /var/log/sssd
    mkdir -p /var/lib/sss/{db,mc,pubconf,pipes/private}
    cd /run/campus
    echo 'ada:*:61234:61234::/:/bin/sh' >passwd
    echo 'ada:*:61234:' >group
    printf '%s\\n' 'passwd: files sss' {group,initgroups,hosts}': files' >nsswitch.conf
    mount --bind nsswitch.conf /etc/nsswitch.conf
    printf '%s passwd yes\\n' enable-cache shared persistent >nscd.conf
    install -m 600 "$2" sssd.conf
    sssd --interactive --config "$PWD/sssd.conf" &
    until getent passwd ada >/dev/null; do sleep 0.02; done
"""
WITH_NSCD = """
    nscd --foreground --config-file nscd.conf &
    until [ -S /run/nscd/socket ]; do sleep 0.02; done
"""

# Each says where it is whenever that has changed, and fails if it is once not told about ada.
ONE_PROCESS = """
    exec /usr/bin/python3 -u -c 'import os, pwd, time
    host = None
    while not os.path.exists("stop"):
        assert pwd.getpwnam("ada").pw_uid == 61234
        if host != (now := os.uname().nodename):
            print("ready on", host := now)
        %s'
"""
LOOPS = {
    "now-and-then": ONE_PROCESS % "time.sleep(0.02)",
    "without-pause": ONE_PROCESS % "",
    "a-process-each": """
        until [ -e stop ]; do
            [ "$(id -u ada)" = 61234 ] || exit 1
            read -r now </proc/sys/kernel/hostname
            [ "$host" = "$now" ] || echo "ready on $now"
            host=$now
        done
    """,
}


@pytest.fixture(scope="module")
def packages():
    folder = build_tree() / "lookups"
    subprocess.run([REPOSITORY / "packaging" / "unpack-packages", "lookups", folder], check=True)
    return folder


@pytest.fixture(params=["sssd", "nscd"])
def cluster(make_cluster, packages, request):
    cluster = make_cluster(TWO_NODES, start=False)
    config = cluster.write("root", "sssd.conf", SSSD_CONF)
    script = textwrap.dedent(HOST + (WITH_NSCD if request.param == "nscd" else ""))
    script += "echo ready; wait"
    log = cluster.work("root") / "host.log"
    with open(log, "w") as output:
        argv = [
            "unshare",
            "--mount",
            "--pid",
            "--fork",
            "bash",
            "-c",
            script,
            "bash",
            packages,
            config,
        ]
        host = cluster.spawn("root", *argv, stdout=output, stderr=output)
    cluster.wait_for_text(log, "ready\n")
    enter = ["nsenter", "--mount", "--target", host.pid]
    cluster.run("root", *enter, "sublet", "up", "--config", cluster.config_path)
    return cluster


@pytest.mark.parametrize("loop", LOOPS)
def test_a_job_that_looks_users_up_always_gets_the_answer(cluster, loop):
    guest = start_guest(cluster, LOOPS[loop])
    assert_unharmed_by_moves(cluster, guest, round_trips=2)


@pytest.mark.parametrize("cluster", ["sssd"], indirect=True)
def test_a_job_that_sssd_has_yet_to_greet_is_not_told_that_there_is_no_such_user(cluster):
    guest = start_guest(cluster, "echo ready; await go; id -u ada", "--no-requeue")
    processes = processes_using(cluster.folder)
    (responder,) = (pid for pid, command in processes.items() if "sssd_nss" in command)
    os.kill(responder, signal.SIGSTOP)
    touch(cluster, "go")

    def is_waiting():
        pids = ",".join(map(str, job_processes(cluster, "n1", guest)))
        return "S id" in cluster.output("root", "ps", "-o", "s=,comm=", "-p", pids).splitlines()

    cluster.wait_until(is_waiting, "the look-up to begin")
    reclaim(cluster)
    assert cluster.wait_for_end(guest) == "PREEMPTED"
    assert "it is waiting for sssd" in cluster.job_output("jane", guest)

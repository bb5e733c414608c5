"""Mail about jobs, as the site's sendmail gets it."""

import email

import pytest
from condo import ONE_NODE


@pytest.fixture
def mailing(make_cluster, testbed):
    """A cluster, and a function that waits for a number of messages and returns them."""
    folder = testbed.make_folder("mail")
    program = folder / "sendmail"
    program.write_text(f'#!/bin/sh\ncat >"{folder}/$$" && mv "{folder}/$$" "{folder}/$$.eml"\n')
    program.chmod(0o755)
    cluster = make_cluster(f"{ONE_NODE}MailProg={program}\n")

    def messages(count):
        cluster.wait_until(lambda: len(list(folder.glob("*.eml"))) >= count, f"{count} messages")
        found = [email.message_from_bytes(path.read_bytes()) for path in folder.glob("*.eml")]
        return sorted(found, key=lambda message: message["Subject"])

    return cluster, messages


def test_a_job_mails_only_the_events_that_it_asked_for(mailing):
    cluster, messages = mailing
    cluster.run("jane", "sbatch", "-W", "--mail-type=FAIL", "--wrap", "true")
    options = ["--mail-type=BEGIN,FAIL", "--mail-user=jane@example.org", "-J", "fit"]
    cluster.sbatch("jane", *options, "--wrap", "exit 2")
    assert [(message["To"], message["Subject"]) for message in messages(2)] == [
        ("jane@example.org", "Job 2 (fit) began"),
        ("jane@example.org", "Job 2 (fit) ended as FAILED after 00:00:00, exit code 2"),
    ]


def test_an_array_sends_one_message(mailing):
    cluster, messages = mailing
    cluster.sbatch("jane", "-a0-3", "--mail-type=END", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    (message,) = messages(1)
    assert (message["To"], message["Subject"]) == (
        "jane",
        "Array 1 (wrap) ended, highest exit code 3",
    )


def test_a_jobs_name_adds_no_header(mailing):
    cluster, messages = mailing
    cluster.sbatch("jane", "--mail-type=BEGIN", "-J", "a\nBcc: b@example.org", "--wrap", "true")
    (message,) = messages(1)
    assert "Bcc" not in message and "b@example.org" in message["Subject"]


@pytest.mark.parametrize("address", ["|program", "/etc/motd", "-Cfile", "a@example.org\nBcc: b"])
def test_an_address_that_is_no_mailbox_is_refused(cluster, address):
    result = cluster.run("jane", "sbatch", f"--mail-user={address}", "--wrap", "true", check=False)
    assert result.returncode != 0 and "--mail-user" in result.stderr

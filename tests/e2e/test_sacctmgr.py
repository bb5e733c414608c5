"""sacctmgr shows the accounts and QOS that a user may use, and changes nothing."""

import pytest
from condo import ONE_NODE

from harness import Cluster

SITE = f"""\
{ONE_NODE}
ClusterName=condo
AccountName=physics Users=jane Groups=foo
AccountName=optics Users=jane
QOSName=urgent AllowGroups=foo
"""


@pytest.fixture(scope="module")
def site(testbed):
    with Cluster(testbed, SITE) as cluster:
        yield cluster


@pytest.mark.parametrize(
    "line, rows",
    [
        ("show assoc", ["condo|physics|jane||normal", "condo|optics|jane||normal"]),
        ("show user jane,gus", ["jane|physics", "gus|root"]),
        ("-s list user jane format=account%256", ["physics", "optics"]),
        ("show users withassoc format=account,qos where user=bob", ["physics|normal,urgent"]),
        ("show assoc account=OPTICS cluster=condo format=user format=account", ["jane|optics"]),
        ("show assoc cluster=other", []),
    ],
)
def test_it_lists_what_a_user_may_ask_for(site, line, rows):
    assert site.output("jane", "sacctmgr", "-nP", *line.split()).splitlines() == rows


def test_the_listing_is_laid_out_as_in_slurm(site):
    assert site.output("jane", "sacctmgr", "show", "user").splitlines() == [
        "      User   Def Acct ",
        "---------- ---------- ",
        "      jane    physics ",
    ]


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("", "say what to show"),
        ("add user gus account=optics", "add is not supported"),
        ("show qos", "cannot show qos"),
        ("show user wckey=x", "Unknown condition: wckey=x"),
        ("show user format=GrpTRESMins", "GrpTRESMins"),
        ("show user jane nobody-at-all", 'no user "nobody-at-all"'),
    ],
)
def test_the_rest_is_refused_by_name(site, line, complaint):
    result = site.run("jane", "sacctmgr", *line.split(), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert complaint in result.stderr

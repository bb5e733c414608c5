"""Unix users and groups that exist only for this process and its descendants."""

import ctypes
import grp
import itertools
import os
import pwd
from dataclasses import dataclass
from pathlib import Path

# Each user also has a primary group of their own name.
USERS = ["jane", "gus", "bob", "fiona", "carol"]
MEMBERS = {"foo": ["bob", "fiona"], "bar": ["carol"]}
FIRST_ID = 50000

CLONE_NEWNS = 0x20000
MS_BIND, MS_REC, MS_SLAVE = 0x1000, 0x4000, 0x80000
NSCD_FOLDER = Path("/var/run/nscd")

libc = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class User:
    name: str
    uid: int
    gid: int
    groups: list[int]
    home: Path


def enter_private_accounts(folder: Path) -> dict[str, User]:
    """Moves this process, for good, to a mount namespace in which the users exist.

    Their homes and the copies of the account files lie in the folder. The result includes root.
    """
    taken = {user.pw_uid for user in pwd.getpwall()} | {group.gr_gid for group in grp.getgrall()}
    free = (number for number in itertools.count(FIRST_ID) if number not in taken)
    ids = dict(zip([*USERS, *MEMBERS], free))

    users = {}
    for name in USERS:
        gids = [ids[name]] + [ids[group] for group, members in MEMBERS.items() if name in members]
        users[name] = User(name, ids[name], ids[name], gids, folder / "home" / name)
    passwd = {u.name: f"*:{u.uid}:{u.gid}::{u.home}:/bin/bash" for u in users.values()}
    group = {name: f"*:{gid}:{','.join(MEMBERS.get(name, []))}" for name, gid in ids.items()}
    users["root"] = User("root", 0, 0, [0], folder / "home" / "root")

    (folder / "home").mkdir()
    for user in users.values():
        make_own_folder(user.home, user)

    check(libc.unshare(CLONE_NEWNS), "cannot make a mount namespace")
    mount("none", "/", MS_REC | MS_SLAVE)
    overlay(Path("/etc/passwd"), passwd, folder)
    overlay(Path("/etc/group"), group, folder)
    if NSCD_FOLDER.is_dir():  # That daemon would answer from the host's files.
        (folder / "empty").mkdir()
        mount(folder / "empty", NSCD_FOLDER, MS_BIND)
    return users


def make_own_folder(path: Path, user: User) -> None:
    path.mkdir(mode=0o700)
    os.chown(path, user.uid, user.gid)


def overlay(original: Path, entries: dict[str, str], folder: Path) -> None:
    """Covers an account file with a copy in which these entries replace any of the same name."""
    kept = [line for line in original.read_text().splitlines() if line.split(":")[0] not in entries]
    added = [f"{name}:{fields}" for name, fields in entries.items()]
    copy = folder / original.name
    copy.write_text("\n".join(kept + added) + "\n")
    mount(copy, original, MS_BIND)


def mount(source: Path | str, target: Path | str, flags: int) -> None:
    result = libc.mount(os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None)
    check(result, f"cannot mount on {target}")


def check(result: int, failure: str) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{failure}: {os.strerror(ctypes.get_errno())}")

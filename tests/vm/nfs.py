"""The kernel's NFS server and its client, on the guest's loopback."""

import contextlib
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

CONTROL = Path("/proc/fs/nfsd")
CACHES = Path("/proc/net/rpc")
FOR_EVER = 2**31 - 1
NOBODY = 65534
ROOT_SQUASH, NO_SUBTREE_CHECK, HAS_FSID = 0x4, 0x400, 0x2000


def answer(cache, *words):
    """Tells the kernel ahead of time what it would ask rpc.mountd."""
    (CACHES / cache / "channel").write_text(" ".join(map(str, words)) + "\n")


@contextlib.contextmanager
def mounted(*arguments):
    subprocess.run(["mount", "--internal-only", *arguments], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--internal-only", arguments[-1]], check=True)


@contextlib.contextmanager
def squashed_export(folder, mount_point):
    """The folder is also at the mount point, over NFS 4.2 with root_squash."""
    with mounted("-t", "nfsd", "nfsd", CONTROL), TemporaryDirectory() as clients:
        (CONTROL / "versions").write_text("-3 +4\n")
        # Only a server that has a place to list its clients can cut its grace period short.
        (CONTROL / "nfsv4recoverydir").write_text(f"{clients}\n")
        (CONTROL / "threads").write_text("2\n")
        try:
            (CONTROL / "v4_end_grace").write_text("Y\n")
            flags = ROOT_SQUASH | NO_SUBTREE_CHECK | HAS_FSID
            answer("auth.unix.ip", "nfsd", "127.0.0.1", FOR_EVER, "guest")
            answer("nfsd.export", "guest", folder, FOR_EVER, flags, NOBODY, NOBODY, 0)
            answer("nfsd.fh", "guest", 1, r"\x00000000", FOR_EVER, folder)
            # Without the last, a job would be slow to see a file that a test makes on the server.
            options = "vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1,lookupcache=positive"
            with mounted("-t", "nfs4", "-o", options, "127.0.0.1:/", mount_point):
                yield
        finally:
            (CONTROL / "threads").write_text("0\n")

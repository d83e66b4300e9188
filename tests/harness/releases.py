"""The released commits, built from git history. Add one here when it is released."""

import fcntl
import os
import shutil
import subprocess

from .process import ROOT

RELEASES = {"1.0.0": "d786832"}


def is_in_history(commit):
    """False in a tarball or a shallow clone."""
    if not shutil.which("git"):
        return False
    command = ["git", "-C", ROOT, "cat-file", "-e", f"{commit}^{{commit}}"]
    return subprocess.run(command, capture_output=True).returncode == 0


def built_release(commit):
    """The release's tree, with its program in build/tidings."""
    tree = ROOT / "build/releases" / commit
    tree.mkdir(parents=True, exist_ok=True)
    with (tree / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / "build/tidings").exists():
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
            subprocess.run(["tar", "-xC", tree], input=archive, check=True)
            alone = {**os.environ, "MAKEFLAGS": "", "MAKELEVEL": "0"}
            subprocess.run(["make", "-sC", tree], env=alone, check=True, stdout=subprocess.DEVNULL)
    return tree

"""What the benchmark builds or installs for itself, under build/bench."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

from harness import ROOT

HERE = Path(__file__).parent
BUILD = ROOT / "build/bench"
NPM_PACKAGES = {"bullmq": "6.9.0", "ioredis": "5.8.2"}


@functools.cache
def compiled(name):
    """The program made from NAME.c in this folder."""
    BUILD.mkdir(parents=True, exist_ok=True)
    flags = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra"]
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, *flags, "-o", BUILD / name, HERE / f"{name}.c"], check=True)
    return BUILD / name


@functools.cache
def node_script(name):
    """NAME.mjs, copied to where Node finds the packages and the client that it imports."""
    packages = [f"{name}@{version}" for name, version in NPM_PACKAGES.items()]
    subprocess.run([ROOT / "scripts/npm-install.sh", BUILD / "node", *packages], check=True)
    shutil.copy(ROOT / "build/npm/tidings.js", BUILD / "node/tidings.mjs")
    return shutil.copy(HERE / f"{name}.mjs", BUILD / "node")

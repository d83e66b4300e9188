"""Earlier releases, built from git and kept under build/releases."""

import os
import re
import subprocess

from harness import ROOT

COMMITS = {
    "1.0": "d786832e8852b96385330d58426b483054c91afe",
    "1.1": "f338a6ce4e8f18e30d7cc5f4f281dd6337029698",
}


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def is_in_history(commit: str) -> bool:
    """It is not in a shallow clone, or in a tree without git."""
    command = f"git cat-file -e {commit}"
    return subprocess.run(command, shell=True, cwd=ROOT, capture_output=True).returncode == 0


class Release:
    def __init__(self, commit: str) -> None:
        self.commit = output_of("git", "-C", ROOT, "rev-parse", f"{commit}^{{commit}}")
        self.tree = ROOT / "build/releases" / self.commit
        self.program = self.tree / "build/tidings"
        if not self.program.exists():
            self._build()
        self.version = re.search(r"\d+\.\d+\.\d+", output_of(self.program, "--version"))[0]

    def _build(self) -> None:
        self.tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", self.commit])
        subprocess.run(["tar", "-xC", self.tree], input=archive, check=True)
        alone = {**os.environ, "MAKEFLAGS": "", "MAKELEVEL": "0"}
        subprocess.run(["make", "-sC", self.tree], env=alone, check=True, stdout=subprocess.DEVNULL)

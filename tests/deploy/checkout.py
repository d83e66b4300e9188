"""Running the Makefile, and what it installs, as users do."""

import os
import subprocess

import psutil

from harness import ROOT, Client, Process, free_port, scratch_dir

# What an outer make, or the person running the tests, may have set.
NOT_INHERITED = (
    *("MAKE", "MFLAGS", "TIDINGS_", "PREFIX", "DESTDIR", "SYSCONFDIR"),
    *("PORT", "TLS_PORT", "RUN_DIR", "REDIS", "SECRET_FILE", "ARGS"),
)
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
# Under nohup or `&` some signals start out ignored, and a shell cannot trap those.
AS_IN_A_TERMINAL = ("env", "--default-signal")


def make_command(target, checkout=ROOT, **variables):
    """Tests run side by side, so none of them may rebuild the program."""
    settings = [f"{name}={value}" for name, value in variables.items()]
    return ["make", "-C", checkout, "--assume-old=build/tidings", target, *settings]


def output_of(*command, **options):
    """Runs a command that must succeed."""
    options = {"env": ENVIRONMENT, "stdout": subprocess.PIPE, "text": True, **options}
    result = subprocess.run(list(map(str, command)), stderr=subprocess.STDOUT, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(target, **variables):
    return output_of(*make_command(target, **variables))


class Launched(Process):
    """Any command as a server, which is up once is_ready(server) holds."""

    def __init__(self, folder, is_ready, *command, env=None):
        self.is_ready = lambda: is_ready(self)
        self.command = lambda: [*AS_IN_A_TERMINAL, *command]
        super().__init__(folder / "launched.log", {**ENVIRONMENT, **(env or {})})


class MakeRun(Process):
    """`make run` with these variables, by default on free ports and in a fresh RUN_DIR."""

    def __init__(self, checkout=ROOT, wrapper=(), env=None, **variables):
        scratch = scratch_dir()
        defaults = {"PORT": free_port(), "TLS_PORT": free_port(), "RUN_DIR": scratch / "run"}
        self.variables = {**defaults, **variables}
        self.checkout = checkout
        self.wrapper = wrapper
        self.dir = checkout / self.variables["RUN_DIR"]
        self.api = Client(f"http://127.0.0.1:{self.variables['PORT']}")
        super().__init__(scratch / "output", {**ENVIRONMENT, **(env or {})})

    def command(self):
        make = make_command("run", self.checkout, **self.variables)
        return [*AS_IN_A_TERMINAL, *self.wrapper, *make]

    def is_ready(self):
        return "Ctrl-C stops it" in self.log() and not self.is_greeting()

    def is_greeting(self):
        """Whether the program that prints the greeting is still one of the family."""
        try:
            return any(process.name() == "cat" for process in self.family())
        except psutil.NoSuchProcess:
            return True

    def pid_of(self, server):
        return int((self.dir / f"{server}.pid").read_text())

    def family(self):
        return psutil.Process(self.pid).children(recursive=True)

    def refusal(self):
        """What it prints when it is expected not to start."""
        command = list(map(str, self.command()))
        result = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60)
        assert result.returncode != 0 and "is running. Open" not in result.stdout, result
        return result.stderr

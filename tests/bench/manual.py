"""Rewrites what stands between <!-- bench:NAME --> and <!-- /bench --> in the manual."""

import datetime
import os
import platform
import re
import subprocess
from pathlib import Path

import psutil

from harness import ROOT, run_tidings

from .chart import chart_of
from .tables import headline_table, markdown, quantity, tables_of
from .tools import NPM_PACKAGES

PAGES = [ROOT / "app/docs/performance.md", ROOT / "README.md"]
CHART = ROOT / "app/docs/performance.svg"
MARKED = re.compile(r"(<!-- bench:(\w+) -->\n).*?(<!-- /bench -->)", re.DOTALL)

DEBIAN_PACKAGES = ["nginx", "redis-server", "libnginx-mod-nchan", "webdis", "beanstalkd", "wrk"]


def versions():
    query = ["dpkg-query", "--show", "--showformat=${Package} ${source:Upstream-Version}\n"]
    yield run_tidings("--version").stdout.strip()
    yield from subprocess.check_output([*query, *DEBIAN_PACKAGES], text=True).splitlines()
    yield from (f"{name} {version}" for name, version in NPM_PACKAGES.items())
    yield "Node.js " + subprocess.check_output(["node", "--version"], text=True).strip()


def machine_table(options):
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpuinfo)
    cores = f"{os.cpu_count()} {'virtual ' if ' hypervisor' in cpuinfo else ''}cores"
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    rows = [
        ["hardware", f"{cores} of {model[1] if model else platform.machine()}, {memory}"],
        ["system", f"{system}, Linux {platform.release()}"],
        ["versions", ", ".join(versions())],
        ["rounds", f"{options.rounds}; wrk runs for {options.seconds} s in each, less for growth"],
    ]
    return markdown(["measured on", str(datetime.date.today())], rows)


def cores_for(run, a_second, roles=("nginx", "server", "Redis")):
    return quantity(a_second * sum(run[role] for role in roles) / 1e6, "cores")


def estimate_table(costs):
    """Measured costs, multiplied up to a million clients."""
    clients, idle, wake = 1000000, costs["idle"], costs["wake"]
    crowds = clients / wake["readers"]
    wake_seconds = crowds * sum(wake[role] for role in ("nginx", "server", "Redis"))
    polls = f"{clients // 25:,} polls/s"
    rows = [
        ["memory in workers", quantity(idle["memory"]["server"] * clients / 1e9, "GB")],
        ["memory in nginx", quantity(idle["memory"]["nginx"] * clients / 1e9, "GB")],
        ["one event delivered to all, on one board", quantity(wake_seconds, "core-seconds")],
        [
            f"renewing each poll every 25 s ({polls}), one board",
            cores_for(costs["poll"], clients / 25),
        ],
        ["the same with no read shared", cores_for(costs["spread poll"], clients / 25)],
        ["Redis's part of that", cores_for(costs["spread poll"], clients / 25, ["Redis"])],
    ]
    return markdown(["a million held polls need", "estimate"], rows)


def write_manual(results, options):
    blocks = {
        **tables_of(results),
        "headline": headline_table(results.races),
        "machine": machine_table(options),
        "estimate": estimate_table(results.costs),
    }
    CHART.write_text(chart_of(results.races))
    write_blocks(blocks)


def write_blocks(blocks):
    def rewritten(found):
        return f"{found[1]}\n{blocks[found[2]]}\n\n{found[3]}" if found[2] in blocks else found[0]

    for page in filter(Path.exists, PAGES):
        page.write_text(MARKED.sub(rewritten, page.read_text()))

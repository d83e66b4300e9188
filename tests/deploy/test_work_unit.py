"""tidings-work@.service and its generator, as systemd reads them."""

import os
import re
import subprocess

from harness import ROOT

PACKAGE = ROOT / "scripts/package"
NAMES = ["mail", "billing", "7", "n" * 18, "n" * 19, "n" * 200, "a.b", "a_b", "a@b", r"a\x20b"]


def generate(folder, names):
    """Lays out the unit and its drop-ins in `folder`, for instances of these names."""
    (folder / "work").mkdir()
    for name in names:
        (folder / f"work/{name}.env").touch()
    unit = (PACKAGE / "tidings-work@.service").read_text()
    (folder / "tidings-work@.service").write_text(unit.replace("/usr/bin/tidings", "/bin/true"))
    script = (PACKAGE / "tidings-work-generator").read_text().replace("/etc/tidings", str(folder))
    subprocess.run(["sh", "-c", script, "generator", folder], check=True)


def settings_of(folder, name):
    env = {**os.environ, "SYSTEMD_LOG_LEVEL": "debug", "SYSTEMD_UNIT_PATH": f"{folder}:"}
    words = ["systemd-analyze", "verify", "--man=no", f"tidings-work@{name}.service"]
    dump = subprocess.run(words, env=env, cwd="/", capture_output=True, text=True, check=True)
    return dict(re.findall(r"^\s+(\w+): (.*)", dump.stdout, re.MULTILINE))


def test_each_instance_has_a_valid_user_of_its_own_and_keeps_its_folder(tmp_path):
    generate(tmp_path, NAMES)
    users = set()
    for name in NAMES:
        settings = settings_of(tmp_path, name)
        assert re.fullmatch(r"[a-z][\w-]{0,30}", settings["User"], re.ASCII)
        assert settings["DynamicUser"] == "yes"
        assert settings["StateDirectory"] == f"tidings-work/{name}"
        users.add(settings["User"])
    assert len(users) == len(NAMES) and "tidings-work-mail" in users


def test_a_user_from_systemctl_edit_wins(tmp_path):
    generate(tmp_path, ["a.b"])
    (tmp_path / "tidings-work@a.b.service.d/override.conf").write_text("[Service]\nUser=ann\n")
    assert settings_of(tmp_path, "a.b")["User"] == "ann"


def test_only_failures_that_cannot_pass_prevent_a_restart():
    unit = (PACKAGE / "tidings-work@.service").read_text()
    assert re.findall(r"^RestartPreventExitStatus=(.*)", unit, re.MULTILINE) == ["2 4"]

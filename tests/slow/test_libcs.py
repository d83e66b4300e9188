"""Tidings builds and works on musl, and on RHEL 9's glibc, which is older than Ubuntu 22.04's.

A copy of the source is built with the ordinary Makefile, and some of the API tests are run on it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT

OLDEST_GLIBC = "2.34"
GLIBC_LOADER = "ld-linux-x86-64.so.2"
STRICT = "-O1 -Werror=implicit-function-declaration -Werror=int-conversion"
API_TESTS = ["poll", "streams", "tokens", "supervisor", "queue_put", "put_command", "work_command"]


def run(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
    result = subprocess.run(list(map(str, command)), **options)
    assert result.returncode == 0, result.stdout[-8000:]
    return result.stdout


MULTIARCH = run("cc", "-print-multiarch").strip()
DEBIAN_LIBRARIES = f"/usr/lib/{MULTIARCH}"

on_x86_64 = pytest.mark.skipif("x86_64" not in MULTIARCH, reason="the two libcs are for x86-64")


def library_headers(folder):
    """A folder with the headers of Debian's libraries, but not those of its C library."""
    of_glibc = set(run("dpkg", "--listfiles", "libc6-dev").split())
    folder.mkdir()
    for base in (Path("/usr/include"), Path("/usr/include", MULTIARCH)):
        for path in base.iterdir():
            if str(path) not in of_glibc:
                run("cp", "--recursive", "--symbolic-link", "--force", path, folder)
    return folder


def build(folder, **variables):
    folder.mkdir()
    parts = ("app", "scripts", "tests/hooks", "Makefile")
    run("cp", "--recursive", "--parents", *parts, folder, cwd=ROOT)
    settings = (f"{name}={value}" for name, value in {"CFLAGS": STRICT, **variables}.items())
    make = ("make", "-C", folder, "--assume-old=setup", "build/tidings", "build/tidings-hooked")
    run(*make, *settings, env={"PATH": os.environ["PATH"]})
    return folder / "build/tidings"


def assert_works(program, loader, **variables):
    for suffix in ("", "-cli", "-hooked", "-cli-hooked"):
        assert f"interpreter: {loader}" in run("readelf", "--program-headers", f"{program}{suffix}")
    files = (ROOT / f"tests/api/test_{name}.py" for name in API_TESTS)
    environment = {**os.environ, "TEST_PROGRAM": str(program), **variables}
    run(sys.executable, "-m", "pytest", "-qx", "--tb=short", "-n", 2, *files, env=environment)


@pytest.mark.parametrize("program", [PROGRAM, f"{PROGRAM}-cli"], ids=["server", "commands"])
def test_no_function_is_newer_than_the_oldest_glibc(program):
    used = re.findall(r"GLIBC_2\.(\d+)\S*\s+(\w+)", run("objdump", "--dynamic-syms", program))
    # Newer headers rename strtol and its kin by themselves.
    newer = {name for minor, name in used if int(minor) > 34 and not name.startswith("__isoc23")}
    assert used and not newer


@on_x86_64
@pytest.mark.timeout(900)
def test_musl(tmp_path):
    headers = library_headers(tmp_path / "include")
    # Macros only. Alpine has this header in a package of its own.
    (headers / "sys").mkdir()
    shutil.copy(f"/usr/include/{MULTIARCH}/sys/queue.h", headers / "sys")
    # It stands in for the two parts of glibc that libcurl's libraries ask for by name.
    names = tmp_path / "libresolv.so.2"
    (tmp_path / GLIBC_LOADER).symlink_to(names)
    run("musl-gcc", "-shared", "-fPIC", "-o", names, Path(__file__).with_name("glibc_names.c"))
    search = f"-Wl,--disable-new-dtags,-rpath,{tmp_path}:{DEBIAN_LIBRARIES}"
    program = build(
        tmp_path / "source",
        CC="musl-gcc",
        CPPFLAGS=f"-idirafter {headers}",
        LDFLAGS=f"-L/usr/lib/{MULTIARCH.replace('gnu', 'musl')} -L{DEBIAN_LIBRARIES} {search} "
        f"-Wl,--allow-shlib-undefined,--no-as-needed {names}",
    )
    assert_works(program, "/lib/ld-musl")


@on_x86_64
@pytest.mark.timeout(900)
@pytest.mark.skipif(not shutil.which("micromamba"), reason="that glibc comes from conda-forge")
def test_the_oldest_glibc(tmp_path):
    # Debian's libevent is the one library that needs a newer glibc.
    packages = (f"sysroot_linux-64={OLDEST_GLIBC}", "libevent")
    run("micromamba", "create", "-qy", "-p", tmp_path / "conda", "-c", "conda-forge", *packages)
    (sysroot,) = tmp_path.glob("conda/*/sysroot")
    libevent = tmp_path / "libevent"
    libevent.mkdir()
    run("cp", "--no-dereference", *tmp_path.glob("conda/lib/libevent_core*.so*"), libevent)
    folders = [sysroot / "lib64", sysroot / "usr/lib64", libevent, DEBIAN_LIBRARIES]
    loader = sysroot / "lib64" / GLIBC_LOADER
    program = build(
        tmp_path / "source",
        CC=f"cc --sysroot={sysroot} -B{sysroot}/usr/lib64",
        CPPFLAGS=f"-idirafter {library_headers(tmp_path / 'include')}",
        LDFLAGS=" ".join(f"-L{folder} -Wl,-rpath,{folder}" for folder in folders)
        + f" -Wl,--allow-shlib-undefined,--disable-new-dtags,--dynamic-linker={loader}",
    )
    assert f"libc.so.6 => {sysroot}" in run(loader, "--list", f"{program}-cli")
    assert_works(program, loader, GCONV_PATH=str(next(sysroot.glob("**/gconv"))))

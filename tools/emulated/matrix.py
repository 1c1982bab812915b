#!/usr/bin/env python3
"""Builds the subject for aarch64 and Arm, steps it under qemu-user, and grades perf-unwind.

It needs qemu-user, clang, lld, and gcc with glibc for both CPUs. Recordings are kept and reused.
"""

import argparse
import fnmatch
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from gdb_stub import AARCH64, ARM, Cpu
from stepper import record

HERE = Path(__file__).resolve().parent
TRUTH = HERE.parent / "truth"
SOURCES = "subject.c system.S ../truth/subjects/{opaque,frames,control_flow}.c"
HOSTED = "../truth/subjects/libraries.c -lm"
FREESTANDING = "-ffreestanding -nostdlib -static"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
SIGNED = "-mbranch-protection=standard"
B_KEY = "-mbranch-protection=pac-ret+leaf+b-key"
FRAMES = "-fno-omit-frame-pointer"
GENERATES = "-DWITH_GENERATED_CODE"
# Only a division instruction keeps the compiler's own library out of a freestanding program.
DIVIDES = "-mcpu=cortex-a15"


class Build(NamedTuple):
    cpu: Cpu
    compiler: str
    flags: str
    stripped: bool = False
    with_loader: bool = False


BUILDS = {
    "aarch64-gcc": Build(AARCH64, "gcc", "-O2", with_loader=True),
    "aarch64-gcc-signed": Build(AARCH64, "gcc", f"-Os {SIGNED} -no-pie"),
    "aarch64-clang": Build(AARCH64, "clang", f"-O2 {B_KEY}"),
    "aarch64-clang-O0-stripped": Build(AARCH64, "clang", "-O0", stripped=True),
    "aarch64-bare-gcc": Build(AARCH64, "gcc", f"-O2 {NO_TABLES} -fstack-clash-protection"),
    "aarch64-bare-clang": Build(AARCH64, "clang", f"-O2 {NO_TABLES} -fomit-frame-pointer"),
    "aarch64-bare-gcc-stripped": Build(AARCH64, "gcc", f"-O2 {NO_TABLES} {SIGNED}", stripped=True),
    "arm-gcc-exidx": Build(ARM, "gcc", "-O2 -funwind-tables", with_loader=True),
    "arm-gcc-a32-debug-frame": Build(ARM, "gcc", "-O2 -marm -g"),
    "arm-clang-debug-frame": Build(ARM, "clang", "-O2 -mthumb -g"),
    "arm-clang-a32-exidx": Build(ARM, "clang", "-Os -marm -funwind-tables"),
    "arm-bare-gcc-static": Build(ARM, "gcc", "-Os -static"),
    "arm-bare-gcc-O0": Build(ARM, "gcc", "-O0"),
    "arm-bare-gcc-stripped": Build(ARM, "gcc", "-O2 -fstack-protector-strong", stripped=True),
    "arm-bare-gcc-a32-stripped": Build(ARM, "gcc", f"-O2 -marm {FRAMES}", stripped=True),
    "arm-bare-clang-stripped": Build(ARM, "clang", "-O2 -mthumb", stripped=True),
    "fixture-aarch64-signed": Build(AARCH64, "gcc", f"-O2 {FREESTANDING} {SIGNED} {GENERATES}"),
    "fixture-aarch64-clang": Build(AARCH64, "clang", f"-O2 {FREESTANDING} {B_KEY}"),
    "fixture-aarch64-bare": Build(AARCH64, "gcc", f"-O2 {FREESTANDING} {NO_TABLES} {GENERATES}"),
    "fixture-arm-exidx": Build(ARM, "gcc", f"-O2 {FREESTANDING} {DIVIDES} -funwind-tables"),
    "fixture-arm-a32": Build(ARM, "gcc", f"-O2 {FREESTANDING} {DIVIDES} -marm {FRAMES} -g1"),
    "fixture-arm-stripped": Build(ARM, "gcc", f"-O2 {FREESTANDING} {DIVIDES}", stripped=True),
}


def compile_subject(build: Build, program: Path) -> None:
    triplet = build.cpu.triplet
    compiler = {"gcc": f"{triplet}-gcc", "clang": f"clang --target={triplet} -fuse-ld=lld"}
    sources = SOURCES if FREESTANDING in build.flags else f"{SOURCES} {HOSTED}"
    command = f'{compiler[build.compiler]} {build.flags} -ffile-prefix-map="$PWD"=. {sources}'
    subprocess.run(["bash", "-c", f'{command} -o "$0"', program], cwd=HERE, check=True)
    if build.stripped:
        shutil.copy(program, f"{program}.symbols")
        subprocess.run([f"{triplet}-strip", program], check=True)


def grade(unwinder: Path, folder: Path, verbose: bool) -> None:
    script = subprocess.run(
        [unwinder, "-q", "--symfs", folder, "--format", "script", "--no-inline", "--show-outcome"],
        cwd=folder, stdout=subprocess.PIPE, check=True,
    )
    score = [str(TRUTH / "score.py"), str(folder), *(["-v"] if verbose else [])]
    subprocess.run([sys.executable, *score], input=script.stdout, cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("pattern", nargs="?", default="a*", help="of build names (a*)")
    parser.add_argument("--unwinder", type=Path, help="the perf-unwind to grade; else only record")
    parser.add_argument("-v", "--verbose", action="store_true", help="explain the misses")
    arguments = parser.parse_args()
    for name in fnmatch.filter(BUILDS, arguments.pattern):
        folder = arguments.folder.resolve() / name
        if not (folder / "truth.txt").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            compile_subject(BUILDS[name], folder / "subject")
            record(BUILDS[name].cpu, folder / "subject", BUILDS[name].with_loader)
        if arguments.unwinder:
            print(f"{name}: ", end="", flush=True)
            grade(arguments.unwinder.resolve(), folder, arguments.verbose)


if __name__ == "__main__":
    main()

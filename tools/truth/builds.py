"""The builds of the subjects, what is expected of each, and how to make and record one."""

import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from misses import SYMBOLS_SUFFIX

SUBJECTS = Path(__file__).resolve().parent / "subjects"
CASES = (
    "main.c opaque.c frames.c control_flow.c assembly.c routines.S libraries.c signals.c "
    "jumps.c tasks.c"
)


class Target(NamedTuple):
    title: str
    least_exact_percent: float
    most_wrong_percent: float
    stitch: bool = False
    # The stack is taken so late that it may be another call's. Some complete chains are then false,
    # and which samples are unheld means little, so the exact share is of all samples.
    far_skid: bool = False


WITH_CFI = Target("With CFI", 99.9, 0.02)
SYMBOLS_ONLY = Target("No CFI, with symbols", 99, 0.1)
STRIPPED = Target("No CFI, stripped", 95, 0.1)
NEAR_SKID = Target("Precise events, with a skid of one instruction", 98, 0.02)
FAR_SKID = Target("Precise events, with a skid of 1 to 100", 0, 7, far_skid=True)
STITCHED = Target("Cut stacks, stitched", 0, 0.5, stitch=True)


@dataclass(frozen=True)
class Build:
    name: str
    target: Target
    compiler: str  # with its flags
    linking: str = ""
    exceptions: bool = False
    stripped: bool = False
    sources: str = CASES
    recording: str = "--interrupt-every 211"
    arguments: str = ""

    @property
    def has_plugin(self) -> bool:
        return self.sources == CASES and "-static" not in self.linking


NO_EH_FRAME = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
DEBUG_FRAME = f"{NO_EH_FRAME} -g -DWITH_DEBUG_FRAME"
NO_CFI = f"{NO_EH_FRAME} -DWITHOUT_CFI -fomit-frame-pointer"
POINTERS_ONLY = f"{NO_EH_FRAME} -DWITHOUT_CFI -fno-omit-frame-pointer"
# The kernel headers serve both word sizes, and need no multilib package this way.
I386 = "-m32 -idirafter /usr/include/x86_64-linux-gnu"
THUNKS = "-fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk"
INLINE_THUNKS = THUNKS.replace("=thunk", "=thunk-inline")
FINAL_CALL = "opaque.c frames.c control_flow.c final_call.c"


def twins(name: str, sample_every: int, rounds: int, level_spins: int, bottom_spins: int) -> Build:
    return Build(
        f"{name}-every-{sample_every}",
        STITCHED,
        "gcc -O2",
        sources="twins.c opaque.c",
        recording=f"--stack-size 2048 --every {sample_every}",
        arguments=f"{rounds} {level_spins} {bottom_spins}",
    )


BUILDS = [
    Build("gcc", WITH_CFI, "gcc -O2"),
    Build("gcc-loader", WITH_CFI, "gcc -O2", recording="--with-loader"),
    Build("gcc-O0", WITH_CFI, "gcc -O0"),
    Build("gcc-Os-gold", WITH_CFI, "gcc -Os", "-fuse-ld=gold"),
    Build("gcc-mold", WITH_CFI, "gcc -O2", "-fuse-ld=mold"),
    Build("gcc-mold-final-call", WITH_CFI, "gcc -O2", "-fuse-ld=mold", sources=FINAL_CALL),
    Build("gcc-retpoline", WITH_CFI, f"gcc -O2 {THUNKS}"),
    Build("gcc-retpoline-inline", WITH_CFI, f"gcc -O2 {INLINE_THUNKS}"),
    Build("gcc-no-pie", WITH_CFI, "gcc -O2 -fno-pie", "-no-pie"),
    Build("gcc-plt-sec", WITH_CFI, "gcc -O2 -fcf-protection", "-Wl,-z,ibtplt"),
    Build("gcc-static", WITH_CFI, "gcc -O2", "-static"),
    Build("gcc-debug-frame", WITH_CFI, f"gcc -O2 {DEBUG_FRAME}"),
    Build("gcc-c++", WITH_CFI, "gcc -O2", exceptions=True),
    Build("clang-lld", WITH_CFI, "clang -O2", "-fuse-ld=lld"),
    Build("clang-retpoline", WITH_CFI, "clang -O2 -mretpoline", "-fuse-ld=lld -Wl,-z,retpolineplt"),
    Build("clang-O0-static-pie", WITH_CFI, "clang -O0", "-static-pie"),
    Build("clang-Os-mold-stripped", WITH_CFI, "clang -Os", "-fuse-ld=mold", stripped=True),
    Build("clang-c++", WITH_CFI, "clang -O2", "-fuse-ld=lld", exceptions=True),
    Build("i386-gcc", WITH_CFI, f"gcc -O2 {I386}"),
    Build("i386-gcc-O0-static", WITH_CFI, f"gcc -O0 -fno-pie {I386}", "-static"),
    Build("i386-gcc-c++", WITH_CFI, f"gcc -Os {I386}", exceptions=True),
    Build("i386-gcc-retpoline", WITH_CFI, f"gcc -O2 {I386} {THUNKS}"),
    Build("i386-clang-lld", WITH_CFI, f"clang -O2 {I386}", "-fuse-ld=lld"),
    Build("bare-gcc", SYMBOLS_ONLY, f"gcc -O2 {NO_CFI}"),
    Build("bare-gcc-pointers", SYMBOLS_ONLY, f"gcc -O2 {POINTERS_ONLY}"),
    Build("bare-gcc-Os", SYMBOLS_ONLY, f"gcc -Os {NO_CFI}"),
    Build("bare-clang-lld", SYMBOLS_ONLY, f"clang -O2 {NO_CFI}", "-fuse-ld=lld"),
    Build("bare-clang-O0-pointers", SYMBOLS_ONLY, f"clang -O0 {POINTERS_ONLY}"),
    Build("bare-i386-gcc", SYMBOLS_ONLY, f"gcc -O2 {I386} {NO_CFI}"),
    Build("musl-static", SYMBOLS_ONLY, "musl-gcc -O2", "-static"),
    Build("stripped-gcc", STRIPPED, f"gcc -O2 {NO_CFI}", stripped=True),
    Build("stripped-gcc-pointers", STRIPPED, f"gcc -O2 {POINTERS_ONLY}", stripped=True),
    Build("stripped-clang-lld", STRIPPED, f"clang -O2 {NO_CFI}", "-fuse-ld=lld", stripped=True),
    Build("stripped-musl-static", STRIPPED, f"musl-gcc -O2 {NO_CFI}", "-static", stripped=True),
    # Distributions ship musl's shared library stripped and without CFI.
    Build("musl-shared", STRIPPED, "musl-gcc -O2"),
    twins("twins", sample_every=11, rounds=60, level_spins=24, bottom_spins=0),
    twins("twins", sample_every=101, rounds=150, level_spins=24, bottom_spins=0),
    twins("twins", sample_every=499, rounds=300, level_spins=24, bottom_spins=0),
    twins("twins-idle", sample_every=211, rounds=100, level_spins=0, bottom_spins=1200),
    Build("cases-every-29", STITCHED, "gcc -O2", recording="--stack-size 1024 --every 29"),
]


def with_skid(target: Target, most: int, names: str) -> list[Build]:
    return [
        replace(
            build,
            name=f"skid-{most}-{build.name}",
            target=target,
            recording=f"{build.recording} --skid {most}",
        )
        for build in BUILDS
        if build.name in names.split()
    ]


SKIDDED = "gcc gcc-O0 gcc-retpoline gcc-static clang-c++ i386-gcc stripped-gcc"
BUILDS += with_skid(NEAR_SKID, 1, SKIDDED) + with_skid(FAR_SKID, 100, SKIDDED)


def link(build: Build, output: Path, sources: str, flags: list[str]) -> None:
    inputs = [str(SUBJECTS / source) for source in sources.split()]
    subprocess.run(
        [*build.compiler.split(), *inputs, *flags, "-Wl,--build-id", "-o", output], check=True
    )
    if build.stripped:
        shutil.copy(output, f"{output}{SYMBOLS_SUFFIX}")
        subprocess.run(["strip", output], check=True)


def compile_subject(build: Build, folder: Path) -> list[str]:
    """Returns the command that runs it."""
    command = [str(folder / "subject"), *build.arguments.split()]
    sources = build.sources
    flags = [*build.linking.split(), "-pthread", "-lm"]
    if build.has_plugin:
        plugin = folder / "plugin.so"
        linking = [flag for flag in build.linking.split() if flag != "-no-pie"]
        link(build, plugin, "plugin.c", [*linking, "-shared", "-fPIC"])
        command.append(str(plugin))
        sources += " loading.c"
        flags += ["-DWITH_PLUGIN", "-ldl"]
    if build.exceptions:
        sources += " exceptions.cc"
        flags += ["-DWITH_EXCEPTIONS", "-lstdc++"]
    link(build, folder / "subject", sources, flags)
    return command


def record(build: Build, folder: Path, recorder: Path) -> None:
    """Replaces the folder. It is left only if the recording is whole."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        command = compile_subject(build, folder)
        options = ["-o", str(folder), *build.recording.split()]
        subprocess.run([recorder.resolve(), *options, *command], check=True)
    except BaseException:
        shutil.rmtree(folder)
        raise

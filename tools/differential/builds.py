"""The ways to build the subject."""
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
BOLT = "llvm-bolt-16"
BOLT_RUNTIME = "llvm-16/lib/libbolt_rt_instr.a"  # BOLT looks for it under /usr/lib


@dataclass(frozen=True)
class Build:
    name: str
    compiler: str  # with its flags
    shared: bool = True  # whether library.cc becomes a shared library
    patched: bool = False  # with patcher.cc
    training: str = ""  # for PGO: the flags of a first build, which is run
    rewriting: str = ""  # a shell command that changes ./subject
    environment: str = ""  # NAME=VALUE, for the recorded run


def with_both(name: str, flags: str, shared: bool = True, patched: bool = False) -> list[Build]:
    return [Build(f"gcc-{name}", f"g++ -O2 {flags}", shared, patched),
            Build(f"clang-{name}", f"clang++ -O2 {flags}", shared, patched)]


def bolted(name: str, options: str) -> Build:
    profile = (f"{BOLT} subject -o counting --instrument --instrumentation-file=counts "
               f"--runtime-instrumentation-lib={BOLT_RUNTIME} "
               "&& ./counting")
    return Build(name, "g++ -O2 -fno-reorder-blocks-and-partition -Wl,--emit-relocs",
                 rewriting=f"{profile} && {BOLT} subject -o new --data=counts {options} "
                           "&& mv new subject")


NO_CET = "-fcf-protection=none"
LLVM_PROFILE = "-fprofile-use=counts.profdata"
LLD = "clang++ -O2 -fuse-ld=lld"
XRAY = "clang++ -O2 -fxray-instrument -fxray-instruction-threshold=1"
XRAY_ON = "patch_premain=true:xray_mode=xray-basic"

BUILDS = [
    *(build for level in "0123s" for build in with_both(f"O{level}", f"-O{level}")),
    Build("clang-Oz", "clang++ -Oz"),
    *(build for linker in ("gold", "lld", "mold")
      for build in with_both(linker, f"-fuse-ld={linker}")),
    *(Build(f"gcc-icf-{linker}", f"g++ -O2 -ffunction-sections -fuse-ld={linker} -Wl,--icf=all")
      for linker in ("gold", "lld", "mold")),
    Build("gcc-stripped", "g++ -O2 -s"),
    Build("gcc-frame-pointers", "g++ -O2 -fno-omit-frame-pointer"),
    Build("gcc-no-pie", "g++ -O2 -no-pie"),
    Build("gcc-static", "g++ -O2 -static -Wl,--eh-frame-hdr", shared=False),
    Build("clang-static-pie", "clang++ -O2 -static-pie", shared=False),
    Build("gcc-writable-code", "g++ -O2 -static -fuse-ld=lld -Wl,--omagic,--eh-frame-hdr",
          shared=False),
    Build("gcc-text-relocations", "g++ -O2 -mcmodel=large -fno-pic -pie -Wl,-z,notext",
          shared=False),
    Build("gcc-joined-segments", "g++ -O2 -Wl,-z,noseparate-code"),
    *with_both("no-plt", "-fno-plt -Wl,-z,now"),
    *with_both("large-model", "-mcmodel=large"),
    Build("gcc-tls-descriptors", "g++ -O2 -mtls-dialect=gnu2"),
    Build("gcc-ms-abi-stubs", "g++ -O2 -mcall-ms2sysv-xlogues"),

    # Hardening
    Build("gcc-retpoline", f"g++ -O2 {NO_CET} -mindirect-branch=thunk"),
    Build("gcc-retpoline-inline", f"g++ -O2 {NO_CET} -mindirect-branch=thunk-inline"),
    Build("gcc-return-thunk", f"g++ -O2 {NO_CET} -mfunction-return=thunk"),
    Build("gcc-return-thunk-inline", f"g++ -O2 {NO_CET} -mfunction-return=thunk-inline"),
    Build("gcc-all-thunks", f"g++ -O2 {NO_CET} -mindirect-branch=thunk -mfunction-return=thunk "
                            "-mharden-sls=all -fno-plt"),
    Build("clang-retpoline", "clang++ -O2 -mretpoline"),
    Build("clang-retpoline-plt", f"{LLD} -mretpoline -Wl,-z,retpolineplt"),
    Build("clang-retpoline-plt-now", f"{LLD} -mretpoline -Wl,-z,retpolineplt,-z,now"),
    Build("clang-load-hardening", "clang++ -O2 -mspeculative-load-hardening"),
    Build("clang-lvi", "clang++ -O2 -mlvi-hardening"),
    Build("gcc-lfence-returns", "g++ -O2 -Wa,-mlfence-before-ret=shl"),
    *with_both("cet", "-fcf-protection -Wl,-z,ibtplt"),
    *with_both("stack-guards", "-fstack-protector-all -fstack-clash-protection"),
    Build("gcc-zeroed-registers", "g++ -O2 -fzero-call-used-regs=all"),
    Build("gcc-split-stack", "g++ -O2 -fsplit-stack -fuse-ld=gold", shared=False),
    Build("clang-cfi", f"{LLD} -flto -fvisibility=hidden -fsanitize=cfi", shared=False),
    Build("clang-safe-stack", "clang++ -O2 -fsanitize=safe-stack", shared=False),

    # Instrumentation
    *with_both("mcount", "-pg"),
    *with_both("fentry", "-pg -mfentry"),
    *with_both("instrumented", "-finstrument-functions"),
    *with_both("coverage", "--coverage"),
    Build("clang-xray-off", XRAY, shared=False),
    Build("clang-xray", XRAY, shared=False, environment=f"XRAY_OPTIONS={XRAY_ON}"),
    *with_both("patchable", "-fpatchable-function-entry=7,2"),
    *with_both("patched-entries", "-fpatchable-function-entry=5", patched=True),
    Build("gcc-detour", "g++ -O2 -fno-ipa-icf -fno-ipa-ra", patched=True),
    *with_both("asan", "-fsanitize=address", shared=False),
    *with_both("tsan", "-fsanitize=thread", shared=False),
    *with_both("ubsan", "-fsanitize=undefined", shared=False),
    Build("clang-msan", "clang++ -O2 -fsanitize=memory", shared=False),

    # Whole-program and post-link optimisation
    Build("gcc-lto", "g++ -O2 -flto", shared=False),
    Build("clang-thin-lto", f"{LLD} -flto=thin", shared=False),
    Build("gcc-pgo", "g++ -O2 -fprofile-use", shared=False, training="g++ -O2 -fprofile-generate"),
    Build("clang-pgo-split", f"{LLD} {LLVM_PROFILE} -fsplit-machine-functions", shared=False,
          training=f"{LLD} -fprofile-generate=."),
    Build("clang-cold-split", "clang++ -O2 -mllvm -hot-cold-split"),
    Build("clang-outlined", "clang++ -Oz -mno-red-zone -mllvm -enable-machine-outliner"),
    Build("clang-block-sections", f"{LLD} -fbasic-block-sections=all"),
    Build("clang-block-sections-shuffled",
          f"{LLD} -fbasic-block-sections=all -funique-basic-block-section-names "
          "-ffunction-sections -Wl,--shuffle-sections=.text*=1"),
    bolted("bolt", "--reorder-blocks=ext-tsp --reorder-functions=hfsort --split-functions "
                   "--split-all-cold --split-eh --icf"),
    bolted("bolt-frames", "--reorder-blocks=ext-tsp --frame-opt=all --plt=all "
                          "--indirect-call-promotion=all --use-gnu-stack"),
]


def run(command: list[str], folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)


def link(build: Build, compiler: str, folder: Path) -> None:
    command = [*compiler.split(), "-Wl,--build-id", "-pthread"]
    inputs = [str(SOURCES / "library.cc")]
    if build.shared:
        run([*command, "-fPIC", "-shared", *inputs, "-o", "library.so"], folder)
        inputs = [str(folder / "library.so")]
    if build.patched:
        inputs.append(str(SOURCES / "patcher.cc"))
    run([*command, str(SOURCES / "subject.cc"), *inputs, "-o", "subject"], folder)


def make(build: Build, folder: Path) -> list[str]:
    """Returns the command that runs it."""
    if build.training:
        link(build, build.training, folder)
        run(["./subject"], folder)
        if LLVM_PROFILE in build.compiler:
            counts = map(str, folder.glob("*.profraw"))
            run(["llvm-profdata", "merge", "-o", "counts.profdata", *counts], folder)
    link(build, build.compiler, folder)
    if build.rewriting:
        run(["sh", "-c", build.rewriting], folder)
    return ["./subject"]

"""How each runtime's program in programs/ is built and recorded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Runtime:
    key: str
    name: str
    option: str  # what a user adds for perf's sake, as the table shows it
    run: str  # a shell command, in a copy of programs/
    build: str = "true"
    has_jitdump: bool = False  # perf needs `perf inject --jit` to use it


JAVA = (
    "java -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Chains::*' "
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
)
NODE = "node --no-turbo-inlining --interpreted-frames-native-stack"
DOTNET = '"$DOTNET_ROOT/dotnet" Chains.dll'
BUILD_DOTNET = r"""
    framework=$(echo "$DOTNET_ROOT"/shared/Microsoft.NETCore.App/*)
    "$DOTNET_ROOT/dotnet" "$DOTNET_ROOT"/sdk/*/Roslyn/bincore/csc.dll -o+ -out:Chains.dll \
        -r:"$framework/System.Private.CoreLib.dll" -r:"$framework/System.Runtime.dll" Chains.cs
    printf '{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"%s"}}}' \
        "${framework##*/}" >Chains.runtimeconfig.json
"""
BUILD_C = "gcc -O2 -shared -fPIC chains.c -o libchains.so"
ERLANG = "+S 1 -noshell -s chains main"

RUNTIMES = [
    Runtime("node-map", "Node.js", "--perf-basic-prof", f"{NODE} --perf-basic-prof chains.js"),
    Runtime(
        "node-dump", "Node.js", "--perf-prof", f"{NODE} --perf-prof chains.js", has_jitdump=True
    ),
    Runtime(
        "java-frames",
        "Java",
        "-XX:+PreserveFramePointer -XX:+DumpPerfMapAtExit",
        f"{JAVA} -XX:+PreserveFramePointer Chains",
        "javac Chains.java",
    ),
    Runtime("java", "Java", "-XX:+DumpPerfMapAtExit", f"{JAVA} Chains", "javac Chains.java"),
    Runtime(
        "dotnet-dump",
        ".NET",
        "DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=4",
        f"env DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=4 {DOTNET}",
        BUILD_DOTNET,
        has_jitdump=True,
    ),
    Runtime(
        "dotnet-map",
        ".NET",
        "DOTNET_PerfMapEnabled=3",
        f"env DOTNET_PerfMapEnabled=3 {DOTNET}",
        BUILD_DOTNET,
    ),
    Runtime(
        "mono-frames",
        "Mono",
        "MONO_DEBUG=disable_omit_fp --jitmap",
        "env MONO_DEBUG=disable_omit_fp mono --jitmap Chains.exe",
        "mcs -o+ Chains.cs",
    ),
    Runtime("mono", "Mono", "--jitmap", "mono --jitmap Chains.exe", "mcs -o+ Chains.cs"),
    Runtime("python3.12", "Python 3.12", "-X perf", "python3.12 -X perf chains.py"),
    Runtime("python3.13", "Python 3.13", "-X perf", "python3.13 -X perf chains.py"),
    Runtime(
        "python3.13-dump",
        "Python 3.13",
        "-X perf_jit",
        "python3.13 -X perf_jit chains.py",
        has_jitdump=True,
    ),
    Runtime(
        "erlang",
        "Erlang",
        "+JPperf true",
        f"erl +JPperf true {ERLANG}",
        "erlc chains.erl",
        has_jitdump=True,
    ),
    Runtime(
        "julia",
        "Julia",
        "ENABLE_JITPROFILING=1",
        "env ENABLE_JITPROFILING=1 OPENBLAS_NUM_THREADS=1 julia chains.jl",
        has_jitdump=True,
    ),
    Runtime("luajit", "LuaJIT, calling C", "", "luajit chains.lua", BUILD_C),
    Runtime(
        "fibers",
        "Boost.Fiber",
        "",
        "./fibers",
        "gcc -O2 -c chains.c && g++ -O2 fibers.cc chains.o -o fibers -lboost_fiber -lboost_context",
    ),
]

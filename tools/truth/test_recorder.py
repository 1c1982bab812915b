"""The recorder, against call chains that can be read off the subjects' source."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from builds import I386, SUBJECTS, WITH_CFI, Build, record
from misses import function_names, true_places
from true_chains import Truth, read_truth

# In these chains "..." stands for any run of frames in the C library.
EXPECTED_CHAINS = {
    "calls": "opaque saves_every_register with_alloca realigned run_frames run_own_code main ...",
    "nested signals": "opaque count_signal ... raise_nested ... nest_signals run_signals main ...",
    "signal at a first byte": "unguard_page ... load_at_first_byte fault_at_first_byte"
    " run_signals main ...",
    "alternate stack": "opaque count_signal ... use_alternate_stack run_signals main ...",
    "noreturn": "opaque give_up ends_in_a_call descend descend descend descend jump_out_of_calls"
    " run_jumps main ...",
    "after longjmp": "opaque jump_out_of_calls run_jumps main ...",
    "after longjmp from a handler": "opaque jump_out_of_handler run_jumps main ...",
    "thread": "run_control_flow thread_body ...",
    "clone": "run_frames clone_body ...",
    "child of fork": "opaque use_fork run_tasks main ...",
    "after main": "opaque after_main ...",
}
GLIBC_CHAINS = EXPECTED_CHAINS | {
    "new fiber": "run_control_flow fiber_body ...",
    "resumed fiber": "run_frames fiber_body ...",
}


def subject_functions() -> set[str]:
    text = "".join(path.read_text() for path in SUBJECTS.glob("*.[cS]"))
    in_c = re.findall(r"(\w+)\([^{};]*\)\n{", re.sub(r"__attribute__\(\(\w+\)\)", "", text))
    return {*in_c, *re.findall(r"BEGIN\((\w+)\)", text)}


def named_chains(truth: Truth) -> set[str]:
    chains = {tuple(true_places(truth, number)) for number in range(len(truth.samples))}
    names = function_names(place for chain in chains for place in chain)
    own = subject_functions()
    texts = (" ".join(names[p] if names[p] in own else "..." for p in chain) for chain in chains)
    return {re.sub(r"(\.\.\. )+\.\.\.", "...", text) for text in texts}


@unittest.skipUnless("TRUTH_RECORDER" in os.environ, "TRUTH_RECORDER does not name truth-record")
class RecorderTest(unittest.TestCase):
    def record_cases(self, compiler: str) -> Truth:
        # Without optimisation there are no tail calls; small dumps keep the file small.
        build = Build("test", WITH_CFI, compiler, "-static", recording="--stack-size 64")
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / build.name
        try:
            record(build, folder, Path(os.environ["TRUTH_RECORDER"]))
        except subprocess.CalledProcessError as error:
            if error.returncode == os.EX_NOPERM:
                self.skipTest("ptrace is forbidden here")
            raise
        return read_truth(folder)

    def check_chains(self, compiler: str, cases: dict[str, str]) -> None:
        chains = named_chains(self.record_cases(compiler))
        for case, expected in cases.items():
            with self.subTest(case):
                self.assertIn(expected, chains)
        # Each of these has one caller, and so shows any frame that was kept or dropped wrongly.
        for function in ("run_signals", "run_jumps", "run_tasks", "run_libraries"):
            callers = {chain.partition(function)[2] for chain in chains if function in chain}
            self.assertEqual(callers, {" main ..."})
        self.assertNotIn("... run_jumps main ...", chains)
        for root in ("fiber_body", "thread_body", "clone_body", "main"):
            callers = {chain.partition(f" {root}")[2] for chain in chains if f" {root}" in chain}
            self.assertLessEqual(callers, {" ..."})

    def test_x86_64(self) -> None:
        self.check_chains("gcc -O0", GLIBC_CHAINS)

    @unittest.skipUnless(shutil.which("musl-gcc"), "there is no musl-gcc")
    def test_musl_whose_sigsetjmp_pops_its_return_address(self) -> None:
        self.check_chains("musl-gcc -O0", EXPECTED_CHAINS)

    def test_i386(self) -> None:
        library = subprocess.check_output(["gcc", "-m32", "-print-file-name=libc.a"], text=True)
        if "32" not in library:
            self.skipTest("there is no 32-bit C library")
        self.check_chains(f"gcc -O0 -fno-pie {I386}", GLIBC_CHAINS)

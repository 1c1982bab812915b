"""Samples an emulated program at every instruction, and notes the true chain of each sample.

The truth comes from the calls and returns executed, so it has no room for longjmp, exceptions or
threads. An instruction is sampled once for each place that its function is called from, unless
it lies in anonymous memory, where no unwinder could tell a prologue from a body.
"""

import struct
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple

from gdb_stub import GUEST_BASE, Cpu, Guest
from perf_data import STACK_SIZE, PerfData

PAGE_SIZE = 4096
ANONYMOUS = "//anon"
ADDRESS_BITS = (1 << 48) - 1  # the rest may be a signature


class Frame(NamedTuple):
    number: int
    address: int
    sp: int
    kind: str


class Segment(NamedTuple):
    start: int
    end: int
    offset: int
    load_bias: int


def code_segment(path: str, mapped_at: int) -> Segment:
    """The executable segment of a file whose first page is at `mapped_at`."""
    headers = subprocess.run(["readelf", "-lW", path], capture_output=True, text=True, check=True)
    loads = [line.split() for line in headers.stdout.splitlines() if line.startswith("  LOAD")]
    load_bias = mapped_at - int(loads[0][2], 16)
    code = next(load for load in loads if "E" in "".join(load[6:-1]))
    offset, address, _, size = (int(field, 16) for field in code[1:5])
    start, slack = load_bias + address, address % PAGE_SIZE
    end = -(-(start + size) // PAGE_SIZE) * PAGE_SIZE
    return Segment(start - slack, end, offset - slack, load_bias)


class Stepper:
    def __init__(self, cpu: Cpu, program: Path, with_loader: bool) -> None:
        self.cpu = cpu
        self.program = program
        self.guest = Guest(cpu, program)
        self.perf = PerfData(cpu, program.name)
        self.truth: list[str] = []
        self.segments: list[Segment] = []
        self.anonymous: set[int] = set()
        self.frames = [Frame(0, 0, 0, "")]
        self.frame_count = 0
        self.sampled: set[tuple[int, int]] = set()
        if not with_loader and len(dict(self.mapped_files())) > 1:
            self.guest.run_to(self.entry())
        self.registers = self.guest.registers()
        self.stack_end = self.registers[cpu.sp] + 8

    def entry(self) -> int:
        path = str(self.program)
        in_file: int = struct.unpack_from(f"<24x{self.cpu.word}", self.program.read_bytes())[0]
        load_bias = code_segment(path, dict(self.mapped_files())[path]).load_bias
        return (load_bias + in_file) & ~self.cpu.mode_bit

    def mapped_files(self) -> Iterator[tuple[str, int]]:
        """Each of the guest's files, with the address of its first page."""
        seen = set()
        for line in Path(f"/proc/{self.guest.process.pid}/maps").read_text().splitlines():
            span, *_, path = line.split()
            if path not in seen and (path == str(self.program) or self.cpu.triplet in path):
                seen.add(path)
                yield path, int(span.partition("-")[0], 16) - GUEST_BASE

    def mapping_number(self, address: int) -> int:
        for number, segment in enumerate(self.segments, 1):
            if segment.start <= address < segment.end:
                return number
        for path, mapped_at in self.mapped_files():
            segment = code_segment(path, mapped_at)
            if segment.start <= address < segment.end:
                self.add_file(Path(path), segment)
                return len(self.segments)
        page = address - address % PAGE_SIZE
        self.add_mapping(ANONYMOUS, Segment(page, page + PAGE_SIZE, page, 0))
        self.anonymous.add(len(self.segments))
        return len(self.segments)

    def add_file(self, path: Path, segment: Segment) -> None:
        """The recording puts every file at the root, so the program's folder is its --symfs."""
        if path != self.program:
            (self.program.parent / path.name).symlink_to(path)
        self.add_mapping(f"/{path.name}", segment)

    def add_mapping(self, name: str, segment: Segment) -> None:
        start, end, offset, load_bias = segment
        self.segments.append(segment)
        self.perf.add_mapping(start, end - start, offset, name)
        self.truth.append(f"mapping {start:x} {offset:x} {load_bias:x} .{name}")

    def push(self, address: int, sp: int, kind: str) -> None:
        address &= ~self.cpu.mode_bit
        mapping = self.mapping_number(address)
        self.truth.append(f"frame {address:x} {mapping} {self.frames[-1].number} {kind}")
        self.frame_count += 1
        self.frames.append(Frame(self.frame_count, address, sp, kind))

    def sample(self) -> None:
        pc, sp, top = self.registers[self.cpu.pc], self.registers[self.cpu.sp], self.frames[-1]
        if (pc, top.address) in self.sampled:
            return
        self.sampled.add((pc, top.address))
        mapping = self.mapping_number(pc)
        if mapping in self.anonymous:
            return
        end = min(self.stack_end, sp + STACK_SIZE)
        held = sum(frame.sp <= end for frame in self.frames[1:])
        self.truth.append(f"sample {pc:x} {mapping} {top.number} {held}")
        self.perf.add_sample(self.registers, self.guest.read(sp, end))

    def was_call(self, before: tuple[int, ...]) -> bool:
        """Whether the last step went elsewhere, with the link register just past it."""
        link = self.registers[self.cpu.lr] & ~self.cpu.mode_bit
        length = link - before[self.cpu.pc]
        if length not in (2, 4) or self.registers[self.cpu.pc] == link:
            return False
        if length == 2 or not self.registers[self.cpu.lr] & self.cpu.mode_bit:
            return True
        # Not a narrow jump over a narrow call that left this link earlier.
        return self.guest.read(link - 3, link - 2)[0] >= 0xE8

    def follow(self, before: tuple[int, ...], entered_handler: bool) -> None:
        pc, sp = self.registers[self.cpu.pc], self.registers[self.cpu.sp]
        # A step into or out of a handler also runs the next instruction.
        if self.frames[-1].kind == "interrupted" and sp >= self.frames[-1].sp:
            self.frames.pop()
        if entered_handler:
            self.push(before[self.cpu.pc], before[self.cpu.sp], "interrupted")
            siginfo = self.registers[1]
            self.push(self.registers[self.cpu.lr] & ADDRESS_BITS, siginfo, "planted")
        elif self.was_call(before):
            self.push(self.registers[self.cpu.lr], sp, "call")
        elif (pc, sp) == (self.frames[-1].address, self.frames[-1].sp):
            self.frames.pop()

    def run(self) -> None:
        signal = 0
        while True:
            self.sample()
            next_signal = self.guest.step(signal)
            if next_signal is None:
                return
            before, self.registers = self.registers, self.guest.registers()
            self.follow(before, entered_handler=signal != 0)
            signal = next_signal


def record(cpu: Cpu, program: Path, with_loader: bool) -> None:
    """Writes perf.data and truth.txt beside the program."""
    stepper = Stepper(cpu, program.resolve(), with_loader)
    stepper.run()
    (program.parent / "perf.data").write_bytes(stepper.perf.contents())
    (program.parent / "truth.txt").write_text("".join(f"{line}\n" for line in stepper.truth))

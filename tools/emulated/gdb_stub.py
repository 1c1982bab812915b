"""Single-steps a program under qemu-user, through its GDB stub."""

import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

# Where the guest's address 0 lies in QEMU's own address space.
GUEST_BASE = 1 << 32
SIGTRAP = 5
MOST_BYTES_PER_READ = 2048


class Cpu(NamedTuple):
    """Registers are numbered alike by GDB and perf; the last three are these."""

    name: str  # as uname gives it
    triplet: str
    emulator: str
    word: str  # for struct
    sp: int
    lr: int
    pc: int
    mode_bit: int


AARCH64 = Cpu(
    "aarch64", "aarch64-linux-gnu", "qemu-aarch64 -cpu max,pauth-impdef=on,sve=off,sme=off",
    word="Q", sp=31, lr=30, pc=32, mode_bit=0,
)
ARM = Cpu(
    "armv7l", "arm-linux-gnueabihf", "qemu-arm -cpu cortex-a15",
    word="I", sp=13, lr=14, pc=15, mode_bit=1,
)


class Guest:
    """A program that is stopped at its first instruction."""

    def __init__(self, cpu: Cpu, program: Path) -> None:
        self.layout = struct.Struct(f"<{cpu.pc + 1}{cpu.word}")
        address = program.parent / "gdb"
        options = ["-L", f"/usr/{cpu.triplet}", "-B", str(GUEST_BASE), "-g", address.name]
        self.process = subprocess.Popen(
            ["env", "-i", *cpu.emulator.split(), *options, f"./{program.name}"], cwd=program.parent
        )
        self.connection = socket.socket(socket.AF_UNIX)
        while self.connection.connect_ex(str(address)):
            if self.process.poll() is not None:
                raise OSError(f"{cpu.emulator} could not start {program}")
            time.sleep(0.01)
        address.unlink()

    def request(self, command: str) -> str:
        packet = command.encode()
        self.connection.sendall(b"+$%s#%02x" % (packet, sum(packet) % 256))
        reply = b""
        while reply[-3:-2] != b"#":
            received = self.connection.recv(1 << 16)
            if not received:
                raise OSError("the emulator hung up")
            reply += received
        return reply[reply.index(b"$") + 1:-3].decode()

    def registers(self) -> tuple[int, ...]:
        return self.layout.unpack_from(bytes.fromhex(self.request("g")))

    def read(self, start: int, end: int) -> bytes:
        return b"".join(
            bytes.fromhex(self.request(f"m{at:x},{min(MOST_BYTES_PER_READ, end - at):x}"))
            for at in range(start, end, MOST_BYTES_PER_READ)
        )

    def run_to(self, address: int) -> None:
        for command in (f"Z0,{address:x},4", "c", f"z0,{address:x},4"):
            self.request(command)

    def step(self, signal: int) -> int | None:
        """Delivers `signal` unless it is 0. Returns the next one, 0, or None after an exit."""
        reply = self.request(f"vCont;S{signal:02x}" if signal else "vCont;s")
        if reply[0] in "WX":
            self.connection.close()
            if self.process.wait():
                raise OSError(f"the program failed with status {self.process.returncode}")
            return None
        stopped_by = int(reply[1:3], 16)
        return 0 if stopped_by == SIGTRAP else stopped_by

"""Builds a perf.data that tools/truth can grade: sample N is timed at 1 s plus N microseconds."""

import struct

from gdb_stub import Cpu

STACK_SIZE = 8192
PID = 1
FIRST_SAMPLE_TIME = 10**9
PERIOD = 1000

COMM, SAMPLE, MMAP2 = 3, 9, 10
MISC_USER = 2
# IP, TID, TIME, PERIOD, REGS_USER and STACK_USER.
SAMPLE_TYPE = 0x3107
# exclude_kernel, mmap, comm, sample_id_all and mmap2.
ATTRIBUTE_FLAGS = 1 << 5 | 1 << 8 | 1 << 9 | 1 << 18 | 1 << 23
FEATURE_ARCH = 6
HEADER = struct.Struct("<8s8Q32s")
ATTRIBUTE = struct.Struct("<IIQQQQQ32xQI4x16x")


def padded(data: bytes) -> bytes:
    return data + bytes(8 - len(data) % 8)


class PerfData:
    def __init__(self, cpu: Cpu, command: str) -> None:
        self.cpu = cpu
        self.records = bytearray()
        self.time = FIRST_SAMPLE_TIME
        self.add_event(COMM, b"", command)

    def add_record(self, kind: int, body: bytes) -> None:
        self.records += struct.pack("<IHH", kind, MISC_USER, 8 + len(body)) + body

    def add_event(self, kind: int, fields: bytes, name: str) -> None:
        task = struct.pack("<II", PID, PID)
        time = struct.pack("<Q", self.time - 1)
        self.add_record(kind, task + fields + padded(name.encode()) + task + time)

    def add_mapping(self, start: int, size: int, offset: int, path: str) -> None:
        read_and_execute, private = 5, 2
        fields = struct.pack("<3Q24xII", start, size, offset, read_and_execute, private)
        self.add_event(MMAP2, fields, path)

    def add_sample(self, registers: tuple[int, ...], stack: bytes) -> None:
        abi = 2 if self.cpu.word == "Q" else 1
        dump = padded(stack)
        self.add_record(
            SAMPLE,
            struct.pack("<QIIQQ", registers[self.cpu.pc], PID, PID, self.time, PERIOD)
            + struct.pack(f"<{len(registers) + 2}Q", abi, *registers, len(dump))
            + dump
            + struct.pack("<Q", len(stack)),
        )
        self.time += PERIOD

    def contents(self) -> bytes:
        software, cpu_clock = 1, 0
        every_register = (2 << self.cpu.pc) - 1
        attribute = ATTRIBUTE.pack(
            software, ATTRIBUTE.size - 16, cpu_clock, PERIOD, SAMPLE_TYPE, 0, ATTRIBUTE_FLAGS,
            every_register, STACK_SIZE,
        )
        start = HEADER.size + ATTRIBUTE.size
        header = HEADER.pack(
            b"PERFILE2", HEADER.size, ATTRIBUTE.size, HEADER.size, ATTRIBUTE.size,
            start, len(self.records), 0, 0, bytes([1 << FEATURE_ARCH]),
        )
        name = padded(self.cpu.name.encode())
        arch = struct.pack("<I", len(name)) + name
        features = struct.pack("<QQ", start + len(self.records) + 16, len(arch)) + arch
        return header + attribute + self.records + features

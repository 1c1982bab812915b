#!/usr/bin/env python3
"""Prints the man page, made from the program's --help: manual.py VERSION PROGRAM."""
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field

# Makes argp print every paragraph and every option on one line.
HELP_FORMAT = "rmargin=1000,opt-doc-col=64,no-dup-args-note"


@dataclass
class Help:
    usage: str
    description: list[str] = field(default_factory=list)
    option_groups: dict[str, list[str]] = field(default_factory=dict)
    sections: dict[str, list[str]] = field(default_factory=dict)


def read_help(*command: str) -> Help:
    usage, *lines = subprocess.check_output(
        [*command, "--help"], text=True,
        env={**os.environ, "ARGP_HELP_FMT": HELP_FORMAT, "LC_ALL": "C"}).splitlines()
    result = Help(usage.removeprefix("Usage: "))
    block = result.description
    for line in lines:
        if heading := re.fullmatch(r"( ?)([A-Z][^.]*):", line):
            block = (result.option_groups if heading[1] else result.sections)[heading[2]] = []
        elif line.startswith("  -?, --help"):
            block = result.option_groups["Help"] = [line]
        elif line.startswith("  ") and block is result.description:
            block = result.option_groups["Options"] = [line]
        elif line.strip():
            block.append(line)
    return result


def escaped(text: str) -> str:
    return r"\&" + text.strip().replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def print_paragraph(lines: list[str]) -> None:
    print(".PP")
    for line in lines:
        print(re.sub(r"`(.*?)`", r"\\fB\1\\fR", escaped(line)))


def print_verbatim(lines: list[str]) -> None:
    print(".PP", ".nf", *map(escaped, lines), ".fi", sep="\n")


def print_definitions(lines: list[str]) -> None:
    for line in lines:
        term, *meaning = re.split(r"  +", line.strip(), maxsplit=1)
        if meaning:
            print(".TP", rf"\fB{escaped(term)}\fR", escaped(meaning[0]), sep="\n")
        else:
            print_paragraph([term])


def print_command(command: Help, described_above: dict[str, list[str]]) -> None:
    print_paragraph(command.description)
    shared = []
    for title, lines in (command.option_groups | command.sections).items():
        if described_above.get(title) == lines:
            shared.append(title)
        else:
            print(".SS", escaped(title))
            (print_verbatim if title == "Examples" else print_definitions)(lines)
    if shared:
        print(".SS As above")
        print_paragraph(["; ".join(shared) + "."])


def main(version: str, program: str) -> None:
    program = os.path.abspath(program)
    overview = read_help(program)
    names = [line.split()[0] for line in overview.sections["Commands"]]
    commands = {name: read_help(program, name) for name in names}

    print(f'.TH PERF\\-UNWIND 1 "" "perf\\-unwind {version}" "User Commands"')
    print(".SH NAME", r"perf\-unwind \- unwind the DWARF call graphs of perf recordings", sep="\n")
    print(".SH SYNOPSIS")
    print_verbatim([command.usage for command in (overview, *commands.values())])
    print(".SH DESCRIPTION")
    print_command(overview, {})
    for name, command in commands.items():
        print(f".SH THE {name.upper()} COMMAND")
        print_command(command, overview.option_groups | overview.sections)
    print(".SH SEE ALSO", r".BR perf\-record (1),", r".BR perf\-script (1)", sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The scorer, on a truth small enough to read."""

import io
import unittest

from builds import WITH_CFI
from grading import CHUNK_BYTES, EXACT, SHORT, UNHELD, WRONG, Grades, Score, grade_script
from tables import meets
from true_chains import parse_truth

# Frames 1 to 3 are a recursion; 4 and 5, a signal on top of it; 6, where a longjmp from 3 lands.
FRAMES = """\
mapping 501000 1000 500000 /opt/my program
frame 501011 1 0 call
frame 501021 1 1 call
frame 501021 1 2 call
frame 501040 1 3 interrupted
frame 501050 1 4 planted
frame 501060 1 1 planted
"""
IN_RECURSION = "sample 501100 1 3 3\n"
IN_HANDLER = "sample 501100 1 5 5\n"
WHOLE = [0x501100, 0x501020, 0x501020, 0x501010]


def line(address: int, name: str = "f+0x0", file: str = "/opt/my program") -> str:
    return f"\t{address:16x} {name} ({file})\n"


def block(lines: str, number: int = 0, outcome: str = "") -> str:
    return f"my program 7 [001] {outcome} 1.{number:06}:       1000 cpu-clock: \n{lines}\n"


def chain(addresses: list[int]) -> str:
    return "".join(map(line, addresses))


def grade_text(samples: str, script: str) -> Grades:
    return grade_script(parse_truth(FRAMES + samples), io.BytesIO(script.encode()))


def grade(addresses: list[int], sample: str = IN_RECURSION) -> str:
    misses = grade_text(sample, block(chain(addresses))).misses
    return misses[0].grade if misses else EXACT


class GradingTest(unittest.TestCase):
    def test_whole_chain_is_exact_as_addresses_or_file_offsets(self) -> None:
        self.assertEqual(grade(WHOLE), EXACT)
        self.assertEqual(grade([address - 0x500000 for address in WHOLE]), EXACT)

    def test_every_true_prefix_is_short(self) -> None:
        for length in range(len(WHOLE)):
            self.assertEqual(grade(WHOLE[:length]), SHORT)

    def test_false_skipped_doubled_and_surplus_frames_are_wrong(self) -> None:
        for addresses in (
            [0x501101, *WHOLE[1:]],
            [*WHOLE[:2], 0xFFFFFFFFFFFFFFFF],
            [WHOLE[0], *WHOLE[2:]],
            [WHOLE[0], *WHOLE],
            [*WHOLE, 0x501010],
            [*WHOLE[:3], 0x501011],
            [*WHOLE[:3], 0x1010],
        ):
            with self.subTest(addresses):
                self.assertEqual(grade(addresses), WRONG)

    def test_only_an_interrupted_pc_must_stay_unadjusted(self) -> None:
        for trampoline in (0x50104F, 0x501050):
            self.assertEqual(grade([0x501100, trampoline, 0x501040, *WHOLE[1:]], IN_HANDLER), EXACT)
        self.assertEqual(grade([0x501100, 0x501050, 0x50103F, *WHOLE[1:]], IN_HANDLER), WRONG)

    def test_unheld_needs_every_frame_that_the_dump_holds(self) -> None:
        two_held = "sample 501100 1 3 2\n"
        self.assertEqual(grade(WHOLE[:3], two_held), UNHELD)
        self.assertEqual(grade(WHOLE[:2], two_held), SHORT)
        self.assertEqual(grade([*WHOLE[:3], 0x1234], two_held), WRONG)

    def test_a_jumping_function_may_show_its_destination(self) -> None:
        destination = [0x501100, 0x50105F, 0x501010]
        jumping = IN_RECURSION + "jump 3 6\n"
        self.assertEqual(grade(destination), WRONG)
        self.assertEqual(grade(destination, jumping), EXACT)
        self.assertEqual(grade(destination[:2], jumping), SHORT)
        self.assertEqual(grade(WHOLE, jumping), EXACT)

    def test_inlined_calls_are_no_frames_but_recursion_is(self) -> None:
        lines = "".join(2 * line(address, file="inlined") + line(address) for address in WHOLE)
        self.assertEqual(grade_text(IN_RECURSION, block(lines)).score, Score(exact=1))

    def test_a_frame_that_perf_prints_only_as_inlined_counts(self) -> None:
        lines = chain(WHOLE[:3]) + line(WHOLE[3], file="inlined")
        self.assertEqual(grade_text(IN_RECURSION, block(lines)).score, Score(exact=1))

    def test_samples_are_found_by_time_and_dropped_ones_are_short(self) -> None:
        grades = grade_text(3 * IN_RECURSION, block(chain(WHOLE), 2) + block(chain(WHOLE), 0))
        self.assertEqual(grades.score, Score(exact=2, short=1))
        self.assertEqual([miss.number for miss in grades.misses], [1])

    def test_text_longer_than_one_read(self) -> None:
        count = 3 * CHUNK_BYTES // len(block(chain(WHOLE)))
        script = "".join(block(chain(WHOLE), number) for number in range(count))
        self.assertEqual(grade_text(count * IN_RECURSION, script).score, Score(exact=count))

    def test_text_of_another_recording_is_refused(self) -> None:
        for script in (block("", 1), 2 * block(""), "main;f 1000\n"):
            with self.subTest(script), self.assertRaises(ValueError):
                grade_text(IN_RECURSION, script)

    def test_only_an_exact_chain_may_be_called_complete(self) -> None:
        script = (
            block(chain(WHOLE), 0, "[complete]")
            + block(chain(WHOLE[:2]), 1, " [complete]")
            + block(chain(WHOLE[:2]), 2, "[stack-limit]")
        )
        grades = grade_text(3 * IN_RECURSION, script)
        self.assertEqual(grades.score, Score(exact=1, short=2, falsely_complete=1))
        self.assertEqual([miss.outcome for miss in grades.misses], ["complete", "stack-limit"])

    def test_borrowed_frames_repair_a_chain_only_if_true(self) -> None:
        script = block(chain(WHOLE[:3]) + line(WHOLE[3], "main_[s]+0x1"), 0)
        script += block(chain(WHOLE[:3]) + line(0x501030, "twin_[s]+0x1"), 1)
        score = grade_text(2 * IN_RECURSION, script).score
        self.assertEqual(score, Score(exact=1, wrong=1, repaired=1))

    def test_each_part_of_a_target_can_fail(self) -> None:
        self.assertTrue(meets(Score(exact=9991, short=7, wrong=2, unheld=500), WITH_CFI))
        self.assertFalse(meets(Score(exact=9989, short=11), WITH_CFI))
        self.assertFalse(meets(Score(exact=9997, wrong=3), WITH_CFI))
        self.assertFalse(meets(Score(exact=9999, short=1, falsely_complete=1), WITH_CFI))

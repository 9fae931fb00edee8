"""The built-in patterns on short texts written for these tests, and the look-alikes that must not count."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness.patterns import open_classifier

CLASSIFIER = open_classifier()

# The evidence is between the bars.
SHOWN = [
    ("constraint_setup", "|Let $x$ be the number of hens.| Then $2x + 4(9 - x) = 26$. Solving gives $x = 5$."),
    ("constraint_setup", "The ages add to 40.\n|We can set up the equation:|\n\\[ a + 3a = 40 \\]"),
    ("constraint_setup", "We write:\n|- $p$ as the price of a pen|\nThen $3p + 2 = 14$, so $p = 4$."),
    ("structural_reasoning", "|The sum of two odd primes is even.| So one prime is 2."),
    ("structural_reasoning", "There are 90 pairs. |By symmetry, half of them have $a < b$.|"),
    ("structural_reasoning", "|The last digits repeat every 4 powers.| So it ends in 3."),
    ("proof_by_contradiction", "|Assume for the sake of contradiction that the list is finite.| Multiply them all."),
    ("proof_by_contradiction", "Suppose $p$ divides both. Then $p$ divides 1. |This is a contradiction.|"),
    ("case_analysis", "|**Case 1:** $x < 0$|\nThen no root exists.\n**Case 2:** $x \\ge 0$\nThen $x = 2$."),
    ("case_analysis", "|If $n$ is even, pair the terms.| The sum is 0. If $n$ is odd, one is left."),
    ("case_analysis", "|If Ann sits first, there are 6 ways.| If Bo sits first, there are 4 ways."),
    ("induction", "|We proceed by strong induction on $n$.| For $n = 1$ it is clear."),
    ("enumeration", "|The divisors of 12 are 1, 2, 3, 4, 6 and 12.| Four are even."),
    ("enumeration", "|For n = 1: 3|\nFor n = 2: 7\nFor n = 3: 13\nFor n = 4: 21"),
    ("enumeration", "|If $k = 1$, then 9 is left.| If $k = 2$, then 6 is left. If $k = 3$, then 1 is left."),
    ("working_backwards", "Tom has 4 figs left. |To find how many he started with, add the 3 he ate.|"),
    ("working_backwards", "She ends with 5 coins. |Working backwards, she had 10 before the last gift.|"),
    ("verification", "So x = 4. |Let me double-check that.| 4 + 4 = 8."),
    ("verification", "So x = 4. |Let’s verify by substitution.|"),
    ("backtracking", "The cubic will not factor. |Let me try a different approach.|"),
    ("backtracking", "No root is real. |It is likely that the problem has a typo.|"),
    ("subgoal_setting", "|First, I need to find the radius.| It is 3."),
]

NOT_SHOWN = [
    ("proof_by_contradiction", "If the rate is 5, the total is 20. Wait, this contradicts my earlier result."),
    ("proof_by_contradiction", "Suppose he meant twice. That would contradict the wording of the question."),
    ("proof_by_contradiction", "If $x = 2$, the side is negative, which contradicts $s > 0$."),
    ("induction", "Maybe I could use induction, but a formula is quicker."),
    ("induction", "The emf follows by Faraday's law, using electromagnetic induction."),
    ("working_backwards", "A palindrome reads the same forward and backward."),
    ("working_backwards", "Dividing by -2, we reverse the inequality."),
    ("working_backwards", "He has 4 left. To find how many he started with, solve the equation x - 3 = 4."),
    ("case_analysis", "So $x = 1$ or $x = 2$. If $x = 1$, then $y = 3$. If $x = 2$, then $y = 5$."),
    ("enumeration", "The three consecutive integers are 7, 8 and 9."),
    ("backtracking", "The line meets the axis maybe around 2."),
    ("case_analysis", "There are four pillow cases and two towels."),
    ("constraint_setup", "Set up a coordinate system with O = (0, 0)."),
    ("enumeration", "The vertices are (0, 0), (4, 0), (4, 3), (0, 3)."),
    ("structural_reasoning", "The axis of symmetry is x = 2."),
    ("verification", "The waiter brings the check. Therefore, the correct answer is 12."),
    ("verification", "Let me make sure I understand the problem."),
    ("backtracking", "Maybe I made a mistake in the sum."),
    ("subgoal_setting", "Let's solve this step by step."),
]


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f"])
@pytest.mark.parametrize(("pattern", "marked"), SHOWN)
def test_a_pattern_is_found_with_its_evidence(pattern, marked, space):
    before, evidence, after = marked.replace(" ", space).split("|")
    hits = [hit for hit in CLASSIFIER.classify(before + evidence + after) if hit.pattern == pattern]
    assert hits[:1] == [(pattern, len(before), len(before + evidence))]


@pytest.mark.parametrize(("pattern", "text"), NOT_SHOWN)
def test_a_look_alike_does_not_count(pattern, text):
    assert pattern not in CLASSIFIER.names(CLASSIFIER.classify(text))


def test_every_pattern_has_an_example_and_a_look_alike():
    assert {name for name, _ in SHOWN} == {name for name, _ in NOT_SHOWN} == set(CLASSIFIER.taxonomy.names)


def test_a_verdict_counts_as_verification_only_after_a_check():
    verdict = "So the answer is 8."
    assert CLASSIFIER.classify(verdict) == []
    assert [hit.start for hit in CLASSIFIER.classify("Let me check. " + verdict)] == [0, 14]


def test_the_end_of_a_long_trace_is_read():
    filler = "Then 2 + 2 = 4, and é ≥ 😀. " * 10_000
    assert CLASSIFIER.classify(filler + "By induction on n.") == [("induction", len(filler), len(filler) + 18)]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(exclude_categories=()) | st.sampled_from(". \n\r?\ud800")))
def test_spans_count_characters_after_any_text(prefix):
    text = prefix + "\nWe use induction."
    hits = CLASSIFIER.classify(text)
    assert ("induction", len(prefix) + 1, len(text)) in hits
    assert [hit.start for hit in hits] == sorted(hit.start for hit in hits)

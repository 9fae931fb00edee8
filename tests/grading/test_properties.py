"""Rewriting a value keeps it correct, and changing it does not."""

from decimal import Decimal
from fractions import Fraction

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from eval_harness.grading import Verdict, answer_key, equivalent, grade

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100, phases=[Phase.generate])

FRAMES = [
    r"So we get $\boxed{%s}$.",
    "Maybe 17.</think>\n<answer>%s</answer>",
    "We tried 17 first.\nAnswer: $%s$",
    "Therefore, the final answer is \\(%s\\). I hope it is correct.",
    "16 + 1 = 17\n#### %s",
]
frames = st.sampled_from(FRAMES)
integers = st.integers(-(10**25), 10**25)
fractions = st.fractions(-(10**6), 10**6, max_denominator=1000)
nudges = st.builds(lambda sign, power: sign * Fraction(10) ** power, st.sampled_from([1, -1]), st.integers(-30, 3))


def spellings(value: Fraction) -> list[str]:
    sign, top, bottom = "-" * (value < 0), abs(value.numerator), value.denominator
    forms = [
        rf"{sign}\frac{{{top}}}{{{bottom}}}",
        rf"\dfrac{{{sign}{3 * top}}}{{{3 * bottom}}}",
        f"{sign}{top}/{bottom}",
    ]
    if bottom == 1:
        forms += [f"{sign}{top}", f"{sign}{top:,}", f"{sign}{top}.00", f"{sign}{top:,}".replace(",", "{,}")]
    elif top > bottom:
        forms.append(rf"{sign}{top // bottom}\frac{{{top % bottom}}}{{{bottom}}}")
    if 1000 % bottom == 0 and top < 10**9:
        digits = top * 1000 // bottom
        forms += [f"{sign}{Decimal(digits) / 1000}", f"{sign}{digits}e-3", rf"{sign}{digits} \times 10^{{-3}}"]
    return [*forms, forms[0].replace("-", "−")]


def spelled(data, value):
    return data.draw(st.sampled_from(spellings(Fraction(value))))


def check(gold, same, different, frame):
    assert grade(gold, frame % same).verdict == Verdict.correct
    assert grade(gold, frame % different).verdict == Verdict.wrong


@seeded
@given(st.data(), integers | fractions, nudges, frames)
def test_numbers(data, value, nudge, frame):
    other = rf"\frac{{{(value + nudge).numerator}}}{{{(value + nudge).denominator}}}"
    gold = data.draw(st.sampled_from([form for form in spellings(Fraction(value)) if "/" in form or "frac" in form]))
    check(gold, spelled(data, value), other, frame)
    check(spelled(data, value), spelled(data, value), spelled(data, value + 1), frame)


@seeded
@given(st.integers(1, 30), st.integers(2, 9), st.sampled_from([2, 3, 5, 6, 7]), st.integers(1, 20), frames)
def test_radicals(whole, factor, root, bottom, frame):
    gold = rf"\frac{{{whole} + {factor}\sqrt{{{root}}}}}{{{bottom}}}"
    form = rf"\frac{{\sqrt{{%d}}}}{{{bottom}}} + {whole}/{bottom}"
    check(gold, form % (factor**2 * root), form % (factor**2 * root + 1), frame)


@seeded
@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 9), st.sampled_from("xnt"), frames)
def test_polynomials_and_equations(a, b, scale, x, frame):
    expanded = f"{x}^2 {a + b:+}{x} %+d"
    check(f"({x} {a:+})({x} {b:+})", expanded % (a * b), expanded % (a * b + 1), frame)
    line = f"{scale}y {-a * scale:+}{x} = %d"
    if a:
        check(f"y = {a}{x} {b:+}", line % (b * scale), line % (b * scale + 1), frame)


@seeded
@given(st.data(), st.lists(st.fractions(-99, 99, max_denominator=9), min_size=2, max_size=5, unique=True), frames)
def test_order_matters_in_tuples_and_not_in_sets(data, values, frame):
    def listed(items):
        return ", ".join(spelled(data, item) for item in items)

    rotated = [*values[1:], values[0]]
    check(f"({listed(values)})", rf"\left({listed(values)}\right)", f"({listed(rotated)})", frame)
    check(rf"\{{{listed(values)}\}}", listed(rotated), listed([*values, 100]), frame)


PIECES = [
    *(
        "\\boxed{",
        "{",
        "}",
        "(",
        ")",
        "[",
        "]",
        "\\{",
        "\\}",
        "\\frac",
        "\\sqrt",
        "^",
        "_",
        "$",
        "\\(",
        "\\)",
        "\\text{",
    ),
    *(
        "0",
        "1",
        "12",
        "1e9",
        ".",
        ",",
        ";",
        ":",
        "=",
        "<",
        "≥",
        "≈",
        "±",
        "∪",
        "%",
        "°",
        "!",
        "|",
        "&",
        "\\\\",
        "-",
        "/",
    ),
    *("x", "e", " ", "\n", " or ", " and ", "²", "٣", "½", "**", "\\infty", "\\begin{pmatrix}", "\\end{pmatrix}"),
    *("<answer>", "</answer>", "<think>", "</think>", "Answer:", "####", " is ", "million", "\ud83d", "\0"),
]
junk = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(seeded, max_examples=600)
@given(st.sampled_from(["7", "(7, 8)", "y = 7z", "z < 7", "C", "yes", "east", "Ann is a knight"]), junk, st.booleans())
def test_junk_is_graded_and_never_matches(gold, text, boxed):
    result = grade(gold, rf"\boxed{{{text}}}" if boxed else text)
    assert result.verdict != Verdict.correct
    assert isinstance(answer_key(text), str)
    assert equivalent(text, text)

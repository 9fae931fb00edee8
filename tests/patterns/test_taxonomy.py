import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness.errors import UserError
from eval_harness.patterns import Taxonomy, load_taxonomy, open_classifier


def with_rule(**rule):
    patterns = [{"name": "p", "definition": "d", "rules": [rule]}]
    return open_classifier(Taxonomy(terms={"pet": "cat\ndog", "noun": "<pet>|fox"}, patterns=patterns))


@pytest.mark.parametrize(
    ("rule", "text", "evidence"),
    [
        ({"says": "^a <noun>"}, "A DOG. Not a cat. A fox!", ["A DOG.", "A fox!"]),
        ({"says": "a", "also": "b"}, "a. b. b a.", ["b a."]),
        ({"says": "a", "unless": "b"}, "a. b a.", ["a."]),
        ({"says": "a", "then": "b", "within": 1}, "a1. a2. b. a3.", ["a2."]),
        ({"says": "a", "after": "b", "within": 1}, "a1. b. a2. a3.", ["a2."]),
        ({"says": "a", "unless_near": "b", "within": 1}, "a1. a2. b. a3. a4.", ["a1.", "a4."]),
        ({"says": "a", "times": 2, "within": 1, "unless": "x"}, "a1. a2. ax. a3.", ["a1."]),
        ({"says": "验证"}, "答案是四。让我们验证。", ["让我们验证。"]),
        ({"says": "is 3.5"}, "It is 3.5 m\r\nNext", ["It is 3.5 m"]),
    ],
)
def test_each_condition_of_a_rule(rule, text, evidence):
    assert [text[hit.start : hit.end] for hit in with_rule(**rule).classify(text)] == evidence


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["a", "a", "b", "c", "ab", "ac", "x", "z"])), st.integers(0, 4), st.integers(1, 3))
def test_overlapping_reaches_agree_with_looking_around_each_sentence(lines, within, times):
    expected = [
        i
        for i, line in enumerate(lines)
        if "a" in line
        and sum("a" in later for later in lines[i : i + within + 1]) >= times
        and "b" in "".join(lines[max(i - within, 0) : i + 1])
        and "c" in "".join(lines[i : i + within + 1])
        and "x" not in lines[max(i - within, 0) : i + within + 1]
    ]
    text = "\n".join(lines)
    hits = with_rule(says="a", after="b", then="c", unless_near="x", within=within, times=times).classify(text)
    assert [text.count("\n", 0, hit.start) for hit in hits] == expected


def test_the_version_follows_the_rules():
    assert with_rule(says="a").version == with_rule(says="a").version != with_rule(says="a", times=2).version


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = "patterns:\n  - name: p\n    definition: é\n    rules:\n      - says: |\n          a\n          b\n"
    (tmp_path / "clean.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "windows.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_taxonomy(tmp_path / "windows.yaml") == load_taxonomy(tmp_path / "clean.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "valid dictionary"),
        ("patterns: [", "not valid YAML"),
        ("patterns: []", "at least 1"),
        ("patterns: [{name: a}]", "patterns 1 definition: Field required"),
        ("patterns: [{name: a b, definition: d}]", "patterns 1 name"),
        ("patterns: [{name: a, definition: d}, {name: a, definition: e}]", "two patterns are called a"),
        ("patterns: [{name: a, definition: d, rules: [{says: x, unles: y}]}]", "rules 1 unles"),
        ("patterns: [{name: a, definition: d, rules: [{says: x, says: y}]}]", "says is given twice"),
        ("patterns: [{name: a, definition: d, rules: [{says: x}, {says: '(?=x)'}]}]", "a, rule 2.*RE2"),
        ("patterns: [{name: a, definition: d, rules: [{says: 'x|'}]}]", "matches every sentence"),
        ('patterns: [{name: a, definition: d, rules: [{says: "\\bx"}]}]', "single quotes"),
        ("patterns: [{name: a, definition: d, rules: [{says: <pet>}]}]", "<pet> is not among the terms"),
        ("{terms: {t: <t>}, patterns: [{name: a, definition: d, rules: [{says: <t>}]}]}", "contains itself"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(tmp_path, text, message):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(UserError, match=f"mine.yaml.*{message}"):
        load_taxonomy(path)


def test_a_pattern_without_rules_is_refused_offline_and_not_reported_as_absent():
    with pytest.raises(UserError, match="no rules for analogy"):
        open_classifier(Taxonomy(patterns=[{"name": "analogy", "definition": "d"}]))

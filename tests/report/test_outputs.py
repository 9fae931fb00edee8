import csv
import io
import random
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from lxml import html
from markdown_it import MarkdownIt

from eval_harness.cli import main
from eval_harness.patterns import Hit
from eval_harness.report import compare
from eval_harness.report.markup import to_html

TWO = {"x": "12", "y": "22"}
NAME = r"_a|b* <i>&amp; $\input{x}$ 5% #1"


def report_command(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def test_csv_is_tidy_and_cautions_go_to_stderr(run):
    result = report_command(run("a", TWO), run("b", TWO, prompt="r1"), "--csv", "-k", "1")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0]) == ["run", "benchmark", "metric", "k", "value", "low", "high"]
    assert [(r["run"], r["k"], r["value"]) for r in rows if r["metric"] == "pass@k"] == [
        ("a", "1", "0.25"),
        ("b", "1", "0.25"),
    ]
    assert "prompt is r1" in result.stderr


def test_names_stay_text_in_every_format(run):
    path = run("a", {"=1+1/x": "12"})
    report = compare([f"{NAME}={path}", f"@sum\x1b[2J={path}"], patterns=False)
    rows = list(csv.DictReader(io.StringIO(report.csv())))
    assert {(r["run"], r["benchmark"]) for r in rows} == {(NAME, "'=1+1"), ("'@sum [2J", "'=1+1")}
    assert "\x1b" not in report.text()
    rendered = html.fromstring(MarkdownIt().enable("table").render(report.markdown()))
    assert rendered.xpath("//td")[0].text_content() == NAME
    escaped = r"\_a\textbar{}b{*} \textless{}i\textgreater{}\&amp; \$\textbackslash{}input\{x\}\$ 5\% \#1 & $50.0$"
    assert f"\n{escaped}" in report.latex()


def test_the_command_writes_the_page_and_figures(run, tmp_path):
    path = run("a", {"one/x": "12", "two/y": "22"})
    out = tmp_path / "new folder"
    result = report_command(path, f"{NAME}={path}", "--no-patterns", "--html", out / "page.html", "--figures", out)
    assert result.exit_code == 0, result.output
    assert NAME in html.parse(out / "page.html").xpath("string(//h1)")
    assert {file.stem for file in out.glob("*.svg")} == {"pass_at_k", "benchmarks", "benchmark_differences", "budget"}
    pdf = (out / "pass_at_k.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


@pytest.mark.parametrize("target", ["a/samples.jsonl", "a", "a/samples.jsonl/page.html"])
def test_the_page_never_replaces_other_files(run, tmp_path, target):
    path = run("a", TWO)
    before = (path / "samples.jsonl").read_bytes()
    result = report_command(path, "--no-patterns", "--html", tmp_path / target)
    assert (result.exit_code, (path / "samples.jsonl").read_bytes()) == (2, before)


@pytest.mark.parametrize("arguments", [["-k", "1,two"], ["-k", "9"], ["--csv", "--latex"], ["nowhere"]])
def test_bad_arguments_print_no_table(run, arguments):
    result = report_command(run("a", TWO), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_runs_gives_sound_estimates_in_every_form(run, tmp_path, seed):
    chance = random.Random(seed)
    problems = [f"{chance.choice('ab')}/{number}" for number in range(chance.choice([1, 2, 7]))]
    specs = []
    for number in range(chance.randint(1, 4)):
        n, symbols = chance.choice([1, 2, 9]), chance.choice(["1", "2", "?", "1112", "123?~", ["", "  "]])
        outcomes = {problem: chance.choices(symbols, k=n) for problem in problems}
        options = {"stop_after_correct": chance.choice([None, None, 1, 2]), "tokens": chance.choice([None, len])}
        specs.append(f"{chance.choice('xyz')}={run(str(number), outcomes, **options)}")
    report = compare(specs)
    table = report.table()
    assert not table.duplicated(["run", "benchmark", "metric", "k"]).any()
    assert not ((table["low"] > table["value"] + 1e-9) | (table["high"] < table["value"] - 1e-9)).any()
    assert not any(
        re.search(r"\bnan\b", text) for text in (report.text(), report.markdown(), report.latex(), report.csv())
    )
    if seed % 4 == 0:
        assert "pass@1" in report.write_html(tmp_path / "page.html").read_text()


def test_help_imports_nothing_heavy():
    code = "import sys, eval_harness.cli.report_command; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"So $x^2$ and \(y\), then $$z$$ and \[ w \] give \boxed{\frac{1}{2}}.", 5),
        ("It costs $5 or $6, and $7.50 is too much.", 0),
        (r"Broken: $x^$ and \[ never closed", 0),
        (r"$\newcommand{\a}{\a\a}\a$", 0),
    ],
)
def test_formulas_are_told_from_other_text(text, formulas):
    rendered = to_html(text)
    assert rendered.count("<math") == formulas
    assert formulas or rendered == text


def test_a_formula_brings_no_markup_of_its_own():
    text = r"$\text{<img src=x> &lt;}$ $\href{page.html}{y}$ $\style{position:fixed}{z}$ $\class{cautions}{w}$"
    tree = html.fragment_fromstring(to_html(text), create_parent=True)
    assert len(tree.xpath("//math")) == 4
    assert not tree.xpath("//img | //@href | //@style | //@class")
    assert "<img" in tree.text_content()


def test_overlapping_evidence_is_marked_and_splits_no_formula():
    tree = html.fragment_fromstring(to_html("one two $x+y$ end", [Hit("a", 0, 7), Hit("b", 4, 10)]), create_parent=True)
    marks = [(mark.get("data-patterns"), mark.text_content()) for mark in tree.xpath("//mark")]
    assert marks == [("a", "one "), ("a b", "two"), ("b", " x+y")]


def test_a_long_trace_keeps_its_start_its_evidence_and_its_end():
    text = "START " + "filler " * 7000 + "Let me check." + " filler" * 7000 + " END"
    at = text.index("Let me")
    rendered = to_html(text, [Hit("verification", at, at + 13)], most=2000)
    assert len(rendered) < 2000
    assert rendered.startswith("START") and rendered.endswith("END") and ">Let me check.</mark>" in rendered
    assert rendered.count("characters left out") == 2

import pytest

from eval_harness.errors import UserError
from eval_harness.grading import Verdict, grade
from eval_harness.tasks.problems import Problem, check_gradable, load_problems
from eval_harness.tasks.prompts import PRESETS, get_preset

DAPO = (
    "Solve the following math problem step by step. The last line of your response should be of the form Answer: "
    "$Answer (without quotes) where $Answer is the answer to the problem.\n\n{}\n\n"
    'Remember to put your answer on its own line after "Answer:".'
)
BOXED = "Please reason step by step, and put your final answer within \\boxed{}."


def verl(text, truth="4", system=None):
    messages = [{"role": "system", "content": system}] if system else []
    return {"prompt": [*messages, {"role": "user", "content": text}], "reward_model": {"ground_truth": truth}}


SHAPES = {
    "gsm8k": ({"question": "Q", "answer": "2 + 2 = <<2+2=4>>4\n#### 1,004"}, "Q", "1004", "auto"),
    "minerva": ({"problem": "Q", "solution": r"so \boxed{1} no, \boxed{\frac{1}{2}} cm"}, "Q", r"\frac{1}{2}", "auto"),
    "bare solution": ({"prompt": "Q", "solution": "34"}, "Q", "34", "auto"),
    "olympiad": ({"question": "Q", "context": None, "solution": ["x"], "final_answer": ["$2$"]}, "Q", "$2$", "auto"),
    "svamp": ({"Body": "Ann has 3.", "Question": "How many?", "Answer": 3.0}, "Ann has 3. How many?", "3.0", "auto"),
    "strategyqa": ({"question": "Q", "answer": False}, "Q", "False", "yes_no"),
    "zero": ({"question": "Q", "answer": 0}, "Q", "0", "auto"),
    "commonsenseqa, original": (
        {
            "answerKey": "B",
            "question": {"stem": "Q", "choices": [{"label": "A", "text": "x"}, {"label": "B", "text": "y"}]},
        },
        *("Q\nA. x\nB. y", "B", "choice"),
    ),
    "options with number labels": (
        {"question": "Q", "choices": {"label": ["1", "2"], "text": ["x", "y"]}, "answerKey": "2"},
        *("Q\nA. x\nB. y", "B", "choice"),
    ),
    "an option's text": ({"question": "Q", "options": ["x", "y"], "answer": "y"}, "Q\nA. x\nB. y", "B", "choice"),
    "knights": (
        {"quiz": "Q", "names": ["Ann", "Bob"], "solution": [True, False], **verl("<|im_start|>Q", {})},
        *("Q", "Ann is a knight, Bob is a knave", "knights_knaves"),
    ),
    "dapo": (verl(DAPO.format("Q")), "Q", "4", "auto"),
    "verl, stock system message": (verl("Q", system=BOXED), "Q", "4", "auto"),
    "verl, own system message": (verl("Q", system="Work in base 7."), "Work in base 7.\n\nQ", "4", "auto"),
    "verl, own instruction": (verl("Q. Answer in cm."), "Q. Answer in cm.", "4", "auto"),
    "verl math": (verl("Q", {"question": "Q", "solution": "s", "target": "0"}), "Q", "0", "auto"),
    "verl math, no target": (verl("Q", {"solution": r"It is \boxed{5}", "target": ""}), "Q", "5", "auto"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_row(save, shape):
    row, *expected = SHAPES[shape]
    assert load_problems(save([row], "my set.v2.jsonl")) == [Problem("my set.v2", "0", *expected)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            [{"id": 1, "problem": "a", "answer": 1}, {"id": "1", "problem": "b", "answer": 2}],
            "row 2: the id '1'.*row 1",
        ),
        ([{"problem": "a", "answer": " "}], "row 1: 'answer' is empty"),
        ([{"problem": "a", "answer": float("nan")}], "row 1: 'answer' has no value"),
        ([{"problem": "a", "anwser": 1}], "no 'gold' column among 'problem', 'anwser'"),
        ([{"problem": "a", "answer": ["1", "2"]}], "holds a list"),
        ([{"problem": "a", "solution": "Add them up to get 5."}], "no answer column"),
        ([{"problem": "a", "choices": ["1", "2", "3"], "answer": 2}], "does not name one option"),
        ([verl("a", {"target": 24, "numbers": [1, 2]})], "holds a dict"),
        ([{"prompt": [{"role": "user"}, {"role": "assistant"}], "answer": 1}], "Give one user message"),
        ("problem;answer\na;0,5", "row 2: the comma in '0,5' may be a decimal mark"),
        ("problem,answer\na,1.23457E+19", "row 2: a spreadsheet has retyped"),
        ("problem,answer\na,02-Jan", "row 2: a spreadsheet has retyped"),
    ],
)
def test_a_row_that_could_be_misread_is_named(save, content, message):
    with pytest.raises(UserError, match=message):
        load_problems(save(content, "a.csv" if isinstance(content, str) else "a.jsonl"))


def test_an_empty_box_keeps_its_row_and_is_named(save, caplog):
    (problem,) = load_problems(save([{"problem": "Q", "solution": r"So there are $\boxed{}$ primes in that range."}]))
    assert "row 1" in caplog.text
    assert {grade(problem.gold, rf"\boxed{{{guess}}}").verdict for guess in ("0", "none")} == {Verdict.wrong}


def test_a_gold_that_the_grader_cannot_read_is_found_early():
    with pytest.raises(UserError, match=r"b, problem 7: .*not of the kind"):
        check_gradable([Problem("b", "7", "Q", "12", "yes_no")], None)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_holds_the_problem_once_and_unchanged(name):
    text = r"Find \frac{a}{b} {problem} {{ 1 + 1 }} %s"
    prompt = get_preset(name).prompt(Problem("b", "0", text, "1"))
    assert (prompt if isinstance(prompt, str) else prompt[-1]["content"]).count(text) == 1


def test_presets_name_the_form_of_the_answer_except_raw():
    problem = Problem("b", "0", "Is it?", "no", "yes_no")
    assert "yes or no" in get_preset("base").prompt(problem)
    assert get_preset("raw").prompt(problem) == "Is it?"


def test_a_preset_of_ones_own(save):
    file = save("from eval_harness.tasks.prompts import Preset\nMINE = Preset('', 'Q: {problem}', chat=False)", "p.py")
    assert get_preset(f"{file}:MINE").prompt(Problem("b", "0", "x", "1")) == "Q: x"
    with pytest.raises(UserError, match=r"'qwen' is not a prompt preset. Give r1, qwen-math"):
        get_preset("qwen")


PUBLIC_FILES = {
    "aime2024.jsonl": 30,
    "aime2025-I.jsonl": 15,
    "aime2025-II.jsonl": 15,
    "amc23.jsonl": 40,
    "math500.jsonl": 500,
    "minerva_math.jsonl": 272,
    "olympiadbench.jsonl": 675,
    "gsm8k_test.jsonl": 1319,
    "svamp.json": 1000,
    "strategyqa_dev.json": 229,
    "commonsenseqa_dev.jsonl": 1221,
    **{f"knights_knaves/{people}ppl_test.parquet": 100 for people in range(3, 8)},
    "train/dapo-math-17k.parquet": 17917,
    "train/math_train.parquet": 7500,
}


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_files_load_as_they_are(shared_data, name):
    problems = load_problems(shared_data / "benchmarks" / name)
    assert len(problems) == PUBLIC_FILES[name]
    assert not [p for p in problems if "Answer: $Answer" in p.problem or "<|im_start|>" in p.problem]
    check_gradable(problems, None)
    for problem in problems[:: len(problems) // 15]:
        assert grade(problem.gold, rf"\boxed{{{problem.gold}}}", kind=problem.kind).verdict is Verdict.correct

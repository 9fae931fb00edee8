import pytest

from eval_harness.errors import UserError
from eval_harness.grading import Grade, Verdict, ends_inside_reasoning, extract_answer, grade, last_boxed

# Each of these commits to 12, and mentions 7 as a decoy.
COMMITS_TO_12 = [
    r"First \boxed{7}. That dropped a case. Recounting gives \boxed{12}.",
    r"We get \boxed{7}, so the total is \boxed{12}.",
    r"$\boxed{7} + \boxed{5} = \boxed{12}$",
    r"7 + 5 = \fbox{12}",
    r"7 + 5 = \boxed 12 in all",
    r"7 + 5 = \boxed{12}. Put it in \boxed{} as asked.",
    r"\boxed{12} or \boxed{12.0}, not 7",
    r"\boxed{12}. The answer is in base 7.",
    r"\boxed{12}. Let me double-check: 12 - 5 = 7. Good.",
    "\\boxed{7}\nOn reflection a case is missing.\nFinal Answer: 12",
    r"\boxed{7}. No, that is wrong. So the total is 12.",
    r"The answer is \boxed{7}.</think>It is \boxed{12}.",
    r"<think>7</think>\boxed{12}<think>or \boxed{7}?</think>",
    "<think>7</think> <answer>12</answer>",
    "7 </think> <answer> 12",
    "<answer>7</answer> Let me redo this. <answer>12</answer>",
    "<answer>We add 7 and 5. So there are 12 apples.</answer>",
    r"<answer>7 + 5 is \boxed{12}</answer>",
    "Use <answer> </answer> tags. 7 + 5. <ANSWER>12</ANSWER>",
    "<start_working_out>7<end_working_out><SOLUTION>12</SOLUTION>",
    "7 + 5 = <<7+5=12>>12\n#### 12",
    "#### 7. Add them\nSo the sum is 12.",
    "7 + 5\nAnswer: 12",
    "7 + 5\n**Answer:** 12 apples",
    "7 + 5\n**Final Answer**\n\n$$12$$",
    "The answer is 12, not 7.",
    "The answer is not 7. The answer is 12.",
    "The answer is 12 because 7 + 5 is what we need.",
    "The final answer is $12$. I hope it is correct. There were 7 steps.",
    "Answer: 12 (7 red and 5 blue)",
    "Answer: $7 + 5 = 12$",
    '{"steps": 7, "answer": "12"}',
    "Answer: After 7 days, Pam has 12 tickets.",
    "Answer: It takes 12 minutes to read 7 pages.",
    "84 / 7 = 12\nAnswer: 7 loaves cost $12 more.",
    "She pays $7 + $5 = $12.",
    "Therefore, 7 boxes hold **12** eggs.\n\nLet me know if you have questions!",
    "Step 7: So Pam has twelve tickets.\nThe answer is twelve.",
    "7 + 5 = 12，答案是：12。",
    "The answer is 12.\n\nQuestion: What is 3 + 4?\nThe answer is 7.",
    "So \\boxed{12}.\n\n**Problem 2:** Add 3 and 4.\n\\boxed{7}",
    "The answer is 12.\nTom has 3 pens and buys 4. How many has he?\nThe answer is 7.",
    "So \\boxed{12}.\nFind the sum of 3 and 4.\nIt is \\boxed{7}.",
    "6 + 6 = 12. She has 12 pens.\n\nQuestion: What is 3 + 4?\nThe answer is 7.",
    "<answer>12</answer>\nUser: And 3 + 4?\nAssistant: <think></think> <answer>7</answer>",
    r"\boxed{12}<|endoftext|>\boxed{7}",
    "So \\boxed{12}.\n\nGiven $a = 3$ and $b = 4$, $a + b =$ ___.\nTo solve this, add: \\boxed{7}.",
    "There are \\boxed{7} red.\n\nNow add the 5 blue. To find the total, add: \\boxed{12}.",
    "Question: What is 7 + 5?\nAnswer: 12",
    "Let me restate.\n**Problem:** Add 7 and 5.\n\\boxed{12}",
]


@pytest.mark.parametrize("response", COMMITS_TO_12)
def test_takes_the_answer_committed_to(response):
    assert grade("12", response).verdict == Verdict.correct
    assert grade("7", response).verdict == Verdict.wrong


@pytest.mark.parametrize(
    "response",
    [
        r"\boxed{4} or \boxed{5}",
        r"\boxed{4}\boxed{5}",
        "$$\\boxed{4}$$\n\n$$\\boxed{5}$$",
        r"\boxed{4}. Alternatively, \boxed{5}.",
        r"The answer is \boxed{4}. Or maybe the answer is \boxed{5}.",
        r"It is \boxed{4}, but it could also be \boxed{5}.",
        r"\boxed{4} or maybe 5.",
        r"It is either 4 or \boxed{5}.",
        r"\boxed{4 \text{ or } 5}",
        "<answer>4</answer> <answer>5</answer>",
        "<answer>4\n5</answer>",
        "The answer is 4 or 5.",
        "The answer is either $4$ or possibly $5$.",
        "The answer is 4 apples or 5 apples.",
        "The answer is 4 (or 5).",
        "The answer is 4. Or maybe 5.",
        "The answer is 4, maybe 5.",
        "Answer: 4\nAnswer: 5",
        "Answer:\n- 4\n- 5",
        "The answer is between 4 and 5.",
        "The answer is 4 to 5 days.",
        "The answer is at least 4.",
        "The answer is 4 or more.",
        "The answer is not 5.",
        "If the answer is 5, we are done.",
        "The answer is negative 5.",
        "The answer is 5 and a half.",
        "The answer is 5 times 4.",
        "The answer is the square root of 5.",
        "The answer is 4 out of 5.",
        "The answer is 5 hours and 4 minutes.",
        "The answer is four fifths.",
        "The answer is five hundred.",
        "The answer is 4 or five.",
        "The answer is probably 4 but could be 5.",
        "The answer cannot be 5.",
        "I don't think the answer is 5.",
        "3\n4\n5",
        "Is it 5?",
        "<think>\\boxed{5}</think>I do not know.",
        "For n = 3 we would have 5 and",
    ],
)
def test_a_hedge_or_a_passing_mention_is_never_correct(response):
    assert {grade(gold, response).verdict for gold in "45"} <= {Verdict.wrong, Verdict.no_answer}


@pytest.mark.parametrize(
    ("response", "finish_reason", "reasoning_open", "verdict"),
    [
        ("So we have 12.", "length", False, "truncated"),
        ("The answer is 12", "length", False, "truncated"),
        ("The answer is 12.", "length", False, "truncated"),
        ("<answer>12", "length", False, "truncated"),
        (r"\boxed{12", "length", False, "truncated"),
        (r"Maybe \boxed{12}. The next case has", "length", False, "truncated"),
        (r"\boxed{12}. Wait, I should", "MAX_TOKENS", False, "truncated"),
        (r"So \boxed{12}. The next case has", "length", True, "truncated"),
        (r"<think>So \boxed{12}. The next case has", "length", False, "truncated"),
        (r"<think>So \boxed{12}. The next case has", None, False, "truncated"),
        (r"<start_working_out>So \boxed{12}. Next", "length", False, "truncated"),
        (r"\boxed{12}</think>We add", "length", False, "truncated"),
        (r"So \boxed{12}. Hmm, let me check the", None, False, "no_answer"),
        ("", "stop", False, "no_answer"),
        (r"\boxed{12}</think>", "stop", True, "no_answer"),
        (r"</think>\boxed{12}. In summary we", "length", True, "correct"),
        (r"The answer is \boxed{12}. The answer is \boxed{12}. The answer is \boxed{1", "length", False, "correct"),
        ("The answer is 12.\n\nQuestion: Wait, how many", "length", False, "correct"),
        (r"So \boxed{12}.", "stop", True, "correct"),
        (r"So \boxed{12}.", None, True, "correct"),
    ],
)
def test_cut_off_responses(response, finish_reason, reasoning_open, verdict):
    assert grade("12", response, finish_reason, reasoning_open=reasoning_open).verdict == verdict


ROLES = "Ann is a knight, Bob is a knave"


@pytest.mark.parametrize(
    ("gold", "response", "right"),
    [
        ("C", "The answer is (C).", True),
        ("C", "Answer: c", True),
        ("C", "C. a bank", True),
        ("C", r"\boxed{\text{(C) } 12}", True),
        (r"\text{(C)}", "So the best choice is **C**.", True),
        ("C", "The answer is C, not A.", True),
        ("C", "Answer: A bank (C)", True),
        ("A", "Answer: A bank", False),
        ("C", "The answer is B or C.", False),
        ("B", "The answer is B or C.", False),
        ("C", "The answer is not (C).", False),
        ("C", "(A) bank (B) shop (C) mall", False),
        ("C", r"\boxed{C}, \boxed{D}", False),
        ("C", r"\boxed{C + 1}", False),
        ("C", r"\boxed{2(C)}", False),
        ("yes", "Answer: Yes, it can.", True),
        ("True", r"\boxed{\text{yes}}", True),
        ("no", "No, it is true that penguins swim. They cannot fly.", True),
        ("no", "They swim. So the answer is no.", True),
        ("no", "There is no way to tell.", False),
        ("yes", "The answer is yes or no.", False),
        ("yes", "The answer is yes, or maybe no.", False),
        ("yes", "The answer is not yes.", False),
        (ROLES, "<answer>(1) Bob is a knave\n(2) Ann is a knight</answer>", True),
        (ROLES, "If Ann is a knave, we fail.\n\nSo:\n- **Ann**: Knight\n- **Bob**: Knave", True),
        (ROLES, r"\boxed{\text{Ann is a knight and Bob is a knave}}", True),
        (ROLES, "Final answer:\nAnn is a knight.\nBob is a knave.", True),
        (ROLES, "<answer>ann is a knight, bob is a knave</answer>", True),
        ("Ann is a knave, and Bob is a knave.", "So Ann and Bob are both knaves.", True),
        (ROLES, "<answer>Ann is a knave, Bob is a knight</answer>", False),
        (ROLES, "<answer>Ann is a knight</answer>", False),
        (ROLES, "<answer>Ann is a knight, Ann is a knave, Bob is a knave</answer>", False),
        (ROLES, "<answer>Ann is a knight, Bob is a knave or a knight</answer>", False),
        (ROLES, "Suppose Ann is a knight and Bob is a knave.", False),
        (ROLES, "Try this: Ann is a knight, Bob is a knave. That gives a contradiction.", False),
        (r"\text{Evelyn}", "Answer: Evelyn", True),
        (r"\text{Evelyn}", "So Evelyn has the greatest speed.", True),
        (r"\text{Evelyn}", "So Carla is faster than Evelyn.", False),
        (r"\text{even}", "So the function is **even**.", True),
        (r"\text{even}", "So the function is not **even**.", False),
        (r"\text{even}", "So the function is neither odd nor **even**.", False),
    ],
)
def test_labels(gold, response, right):
    assert (grade(gold, response).verdict == Verdict.correct) is right


def test_the_answer_is_reported_as_written():
    assert grade("0.5", r"So \boxed{\dfrac12}.") == Grade(r"\dfrac12", Verdict.correct)
    assert extract_answer("The answer is (b).", kind="choice") == "B"
    assert extract_answer("I give up.") is None


def test_maths_sets_may_hold_words_and_choices():
    assert grade(r"\text{east}", "Answer: East", kind="math").verdict == Verdict.correct
    assert grade(r"\text{(C)}", "It is option C.", kind="math").verdict == Verdict.correct


def test_only_a_prompt_that_ends_in_the_opening_tag_is_inside_reasoning():
    assert ends_inside_reasoning("Use <think> </think> tags.\nAssistant: <think>\n")
    assert not ends_inside_reasoning("Use <think> tags.\nAssistant:")
    assert not ends_inside_reasoning("Assistant: <think>\n\n</think>\n\n")


def test_last_boxed_balances_braces():
    assert last_boxed(r"\boxed{1} and \boxed{\frac{1}{2} \}} \boxed{3") == r"\frac{1}{2} \}"
    assert last_boxed("none") is None


@pytest.mark.parametrize(("gold", "kind"), [(" ", "auto"), ("12", "choice"), ("12", "maths"), (None, "auto")])
def test_unusable_gold_is_refused(gold, kind):
    with pytest.raises(UserError):
        grade(gold, "12", kind=kind)

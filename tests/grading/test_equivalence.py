# ruff: noqa: E501
import pytest

from eval_harness.grading import Verdict, answer_key, equivalent, grade

# Each line is a gold answer, then answers that equal it, then after ≢ answers that do not.
TABLE = r"""
25 ¦ 025 ¦ 25.0 ¦ +25 ¦ 25. ¦ \text{25} ¦ \mathbf{25} ¦ twenty-five ¦ 5^2 ¦ \frac{50}{2} ¦ 2.5e1 ¦ ２５ ≢ -25 ¦ 2 5 ¦ 25.01 ¦ 25x ¦ 25! ¦ 25i ¦ 25\pi ¦ 2,5 ¦ 25\text{ i}
27.0 ¦ 27 ¦ x = 27 ¦ n \approx 27 ¦ 3^3 = 27 ¦ (D) 27 ¦ 27\text{th} ≢ 27.1 ¦ x > 27 ¦ x \ne 27 ¦ 27, 28 ¦ 27 \text{ or } 28 ¦ 27 \pm 1
12345678901234567890123 ¦ 12,345,678,901,234,567,890,123 ≢ 12345678901234567890124 ¦ 1.2345678901234568e22
2^{100} ¦ 1267650600228229401496703205376 ¦ 4^{50} ≢ 1267650600228229401496703205377 ¦ 2^{100} + 1
10^{1000} ¦ 100^{500} ≢ 10^{1000} + 1
10,\!080 ¦ 10080 ¦ 10,080 ¦ 10{,}080 ¦ 10\,080 ¦ 10 080 ¦ \$10,080.00 ≢ 10.080 ¦ 10, 80 ¦ 80
\frac{3}{4} ¦ 3/4 ¦ \dfrac34 ¦ \tfrac{6}{8} ¦ .75 ¦ ¾ ¦ 75\% ¦ 3:4 ¦ \frac{-3}{-4} ¦ 0,75 ≢ 4/3 ¦ 0.7 ¦ 75 ¦ -\frac34 ¦ \frac{3}{0}
\frac{7}{4} ¦ 1 3/4 ¦ 1\frac{3}{4} ¦ 1¾ ¦ 1 \dfrac34 ≢ 13/4 ¦ \frac{3}{4} ¦ 1 \cdot \frac{3}{4}
-1\frac{1}{2} ¦ -1.5 ¦ \frac{-3}{2} ¦ −3/2 ≢ -0.5 ¦ 1.5
\frac{1}{3} ¦ 0.\overline{3} ¦ 0.333333 ¦ 0.3333333333333333 ¦ 33\frac{1}{3}\% ¦ 3^{-1} ≢ 0.33 ¦ 0.33333 ¦ 0.333334 ¦ 0.3333330
0.3 ¦ 0.30000000000000004 ¦ 0.30 ¦ 3/10 ≢ 0.3000001 ¦ 0.\overline{3} ¦ 1/3
0.123456 ≢ 0.1234561 ¦ 0.12346
4.5e33 ¦ 4.5 \times 10^{33} ¦ 45 \cdot 10^{32} ¦ 4.5×10³³ ¦ 4.5 x 10^33 ¦ 4.5E+33 ≢ 4.5e32 ¦ 4.5 ¦ 4.50001e33
1e-07 ¦ 0.0000001 ¦ 10^{-7} ≢ 0 ¦ 0.0000004 ¦ 10^{-8}
\frac{1}{3^{70}} ¦ 3^{-70} ≢ \frac{1}{3^{71}} ¦ 0
\frac{\sqrt{2}}{10^{200}} ¦ \frac{2}{\sqrt{2} \cdot 10^{200}} ≢ \frac{\sqrt{3}}{10^{200}} ¦ 0
0 ¦ -0 ¦ 0.0 ¦ \ln 6 - \ln 2 - \ln 3 ≢ e^{-300} ¦ \sqrt{2} \cdot 10^{-150} ¦ \emptyset ¦ x^2 - 1 = 0 ¦ \frac{0}{0}
3\sqrt{5} ¦ \sqrt{45} ¦ 3√5 ¦ 3*sqrt(5) ¦ 3\sqrt5 ¦ \frac{15}{\sqrt{5}} ¦ 6.708204 ¦ 3 \cdot 5^{1/2} ≢ 3 ¦ 6.71 ¦ 5\sqrt{3} ¦ -3\sqrt{5} ¦ \sqrt[3]{5}
1 + \sqrt{2} ¦ \sqrt{3 + 2\sqrt{2}} ¦ \frac{1}{\sqrt{2} - 1} ≢ 1 - \sqrt{2} ¦ 1 \pm \sqrt{2}
-2 ¦ \sqrt[3]{-8} ≢ \sqrt{-4}
6 ¦ 2(3) ¦ 3! ¦ \binom{4}{2} ¦ 2 \times 3 ≢ 6\sqrt(3) ¦ 3(3) ¦ 6 ) 3 ¦ 6 \to 7 ¦ 6 \text{ million} ¦ 6 \text{ or more} ¦ 6 \text{ squared} ¦ 6^{T} ¦ 6 \text{ and a half} ¦ \text{at least } 6 ¦ 6 \text{ x}^2 + 1
\frac{\pi}{4} ¦ pi/4 ¦ π/4 ¦ 0.25\pi ¦ \frac14\pi ¦ \arctan 1 ¦ 0.785398 ≢ \frac{1}{4} ¦ \frac{4}{\pi} ¦ 0.785
6 - 5i ¦ -5i + 6 ¦ 6 − 5\mathrm{i} ¦ \frac{61}{6 + 5i} ≢ 6 + 5i ¦ 6 ¦ 1
15\mbox{ cm}^2 ¦ 15 ¦ 15 \text{ square centimeters} ¦ 15 cm² ¦ 15\,\mathrm{cm^2} ≢ 15 m ¦ 15 \text{ m}^2 ¦ 225
5 ¦ 5 \text{ apples} ¦ 5 apples ¦ 5 m ¦ 5\text{ km/h} ¦ \$5 ¦ 5€ ¦ 5^\circ ¦ 5 \pmod{7} ¦ \{5\} ¦ 5, 5.0 ≢ 5m ¦ 5 n ¦ 5xy ¦ (5, 5) ¦ 5 \text{ to } 6 ¦ 5 \text{ (or 6)}
1500000 ¦ 1.5 million ¦ 1.5 \text{ million dollars} ≢ 1.5
60^\circ ¦ 60 ¦ 60° ¦ 60 degrees ¦ 60^{\circ} ≢ 60 \text{ radians} ¦ 60\%
25\% ¦ 25 ¦ 0.25 ¦ 25 percent ¦ \frac{1}{4} ≢ 0.25\% ¦ 2500 ¦ 2.5
\$18.90 ¦ 18.9 ¦ 18.90 \text{ dollars} ≢ 18.90 \text{ cents} ¦ 1890
101_2 ¦ 101_{2} ¦ 101 ¦ 101₂ ¦ (101)_2 ≢ 101_3 ¦ 5 ¦ 110_2
1A_{16} ¦ 1A ¦ \text{1A}_{16} ≢ A1_{16} ¦ A
11:00 ¦ 11:00 \text{ a.m.} ≢ 3:00 ¦ 11 ¦ 11:01
4:30 \text{ p.m.} ¦ 04:30 PM ¦ 4:30 ≢ 4:30 \text{ a.m.} ¦ 2:15 ¦ \frac{2}{15}
(1,2) ¦ \left( 1, 2 \right) ¦ (1.0, \frac{4}{2}) ¦ (x, y) = (1, 2) ¦ x = 1, y = 2 ¦ \langle 1, 2 \rangle ¦ 1 < x < 2 ≢ (2,1) ¦ [1,2] ¦ (1,2] ¦ \{1,2\} ¦ (1,2,3) ¦ 1 ¦ 1.2 ¦ (1,2), (2,1) ¦ 1 \text{ or } 2
1, -2 ¦ -2, 1 ¦ \{1, -2\} ¦ x = 1 \text{ or } x = -2 ¦ 1 and -2 ¦ x_1 = -2, x_2 = 1 ≢ 1 ¦ 1, -2, 3 ¦ 1, 1 ¦ (1, -2) ¦ -1
x = 1, y = 2 ¦ y = 2, x = 1 ¦ (1, 2) ¦ 1, 2 ≢ x = 2, y = 1 ¦ 2, 1 ¦ (2, 1)
\pm 17 ¦ 17, -17 ¦ ±17 ¦ x = \pm 17 ≢ 17 ¦ -17
\{1\pm\sqrt{5},-2\} ¦ -2, 1 - \sqrt5, 1 + \sqrt5 ≢ -2, 1 + \sqrt5
(\pm 1, 0) ¦ (1, 0), (-1, 0) ≢ (1, -1, 0) ¦ (1, 0)
(1,2),(3,4) ¦ (3,4) \text{ and } (1,2) ¦ \{(1,2),(3,4)\} ≢ (1,2),(4,3) ¦ (1,2) ¦ (1,2,3,4)
(12,102) ¦ (12, 102) ≢ 12102
\emptyset ¦ \varnothing ¦ ∅ ¦ \{\} ≢ 0 ¦ \{0\}
[\sqrt{3}, +\infty) ¦ t \geq \sqrt{3} ¦ √3 ≤ x ¦ [sqrt(3), inf) ¦ \{x \mid x \ge \sqrt3\} ¦ x \in [\sqrt3, \infty) ≢ (\sqrt{3}, \infty) ¦ t > \sqrt3 ¦ t \le \sqrt3 ¦ \sqrt3 ¦ 2t \ge \sqrt3
(-\infty, 2) \cup (3, \infty) ¦ (3, ∞) ∪ (−∞, 2) ¦ x < 2 \text{ or } x > 3 ¦ (-inf, 2) U (3, inf) ≢ (2, 3) ¦ (3, \infty) ¦ x \le 2 \text{ or } x > 3
x \ne 2 ¦ (-\infty, 2) \cup (2, \infty) ¦ \mathbb{R} \setminus \{2\} ¦ 2 \ne x ≢ 2 ¦ x = 2
-2 \le x < 7 ¦ [-2, 7) ¦ 7 > x \geq -2 ¦ x \ge -2 \text{ and } x < 7 ≢ [-2, 7] ¦ -2 < x \le 7
x < 1 ¦ -x > -1 ¦ 2x < 2 ≢ x > 1 ¦ -x < -1 ¦ y < 1 ¦ 1
(-\infty, \infty) ¦ \mathbb{R} ¦ \text{all real numbers} ≢ \infty
\infty ¦ +\infty ¦ infinity ≢ -\infty ¦ 0 ¦ \frac{1}{0}
\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} ¦ \begin{bmatrix}1&2\\3&4\\\end{bmatrix} ¦ \frac12\begin{pmatrix}2&4\\6&8\end{pmatrix} ¦ [[1, 2], [3, 4]] ≢ \begin{pmatrix}1&3\\2&4\end{pmatrix} ¦ (1,2,3,4) ¦ \begin{vmatrix}1&2\\3&4\end{vmatrix}
\begin{pmatrix} 1/5 \\ -18/5 \end{pmatrix} ¦ (0.2, -3.6) ≢ (-3.6, 0.2)
x+2y-5=0 ¦ y = -\frac{1}{2}x + \frac{5}{2} ¦ 5 = 2y + x ¦ 2x + 4y = 10 ≢ x + 2y + 5 = 0 ¦ 0 ¦ x + 2y - 5 ¦ 0 = 0 ¦ x(x + 2y - 5) = 0
y = 2x + 3 ¦ 2x + 3 ¦ y - 3 = 2x ¦ f(x) = 3 + 2x ≢ x = 2y + 3 ¦ y = 2x ¦ 3
x = 5 ¦ 5 ¦ 5 = x ≢ y = 5 ¦ 2x = 10 ¦ 2x = 5 ¦ x^2 = 25
(a+5)(b+2) ¦ ab + 2a + 5b + 10 ¦ b(a + 5) + 2(a + 5) ≢ (a+2)(b+5) ¦ ab + 10
3R^2 ¦ 3R² ¦ 3*R**2 ≢ 3r^2 ¦ 3 ¦ 9R^2
2k ¦ 2 k ¦ k + k ≢ 2 ¦ 2n
\cot x ¦ \frac{\cos x}{\sin x} ¦ 1/tan(x) ≢ \tan x
|x| ¦ \sqrt{x^2} ≢ x
\lfloor n/2 \rfloor ¦ \lceil (n - 1)/2 \rceil ≢ n/2 ¦ \lceil n/2 \rceil
(-1)^n ¦ \cos(n\pi) ≢ 1 ¦ -1
2^{n-1} ¦ 2^(n-1) ¦ \frac{2^n}{2} ≢ 2^n - 1
a d + b ¦ b + da ≢ a + b
I(0) e^{-t} ¦ \frac{I(0)}{e^t} ≢ I(0) ¦ 0
\gamma E_{1} + L_{\odot} ¦ L_{\odot} + E_1 \gamma ≢ \gamma E_2 + L_{\odot}
\frac{\sqrt{6}}2 ¦ \sqrt{1.5} ≢ \sqrt{3}
-\sqrt{3} ¦ \tan 120^\circ ≢ \tan 100^\circ + 4 \sin 100^\circ
55 ¦ 5 \cdot 11 ≢ \sum_{k=1}^{10} k
3.14 ¦ \pi \approx 3.14 ≢ \pi
y' + y ≢ 2y
f(x) + 1 ¦ 1 + f(x) ≢ f(y) + 1 ¦ g(x) + 1 ¦ fx + 1
\text{east} ¦ East ¦ \textbf{east} ≢ seat ¦ west ¦ \text{not east} ¦ \text{east or west} ¦ \text{northeast}
\text{no solution} ¦ No solution. ≢ \text{one solution}
ABC ≢ CBA
"""


def _cases():
    for line in TABLE.strip().splitlines():
        same, different = line.split(" ≢ ")
        gold, *equal = same.split(" ¦ ")
        yield from ((gold, answer, Verdict.correct) for answer in equal)
        yield from ((gold, answer, Verdict.wrong) for answer in different.split(" ¦ "))


@pytest.mark.parametrize(("gold", "answer", "verdict"), list(_cases()))
def test_boxed_answer(gold, answer, verdict):
    assert grade(gold, f"So it is $\\boxed{{{answer}}}$.").verdict == verdict


@pytest.mark.parametrize(
    "gold",
    [
        "72",
        72,
        72.0,
        "$72$",
        r"\boxed{72}",
        r"\(72\)",
        "48 + 24 = 72\n#### 72",
        r"Add: $\boxed{72}$.",
        "The answer is 72.",
    ],
)
def test_gold_may_be_bare_wrapped_or_a_float(gold):
    assert grade(gold, r"\boxed{72}").verdict == Verdict.correct
    assert grade(gold, r"\boxed{48}").verdict == Verdict.wrong


@pytest.mark.parametrize("form", [r"\boxed{{{}}}", "{}", "Answer: {}", "<answer>{}</answer>"])
def test_integers_beyond_the_limit_of_int(form):
    digits = "1234567890" * 1000
    assert grade(digits, form.format("0" + digits)).verdict == Verdict.correct
    assert grade(digits, form.format(digits[:-1] + "1")).verdict == Verdict.wrong


def test_keys_merge_spellings_and_nothing_else():
    assert len({answer_key(answer) for answer in ["0.5", "1/2", r"\dfrac12", "$.50$"]}) == 1
    distinct = ["1 1/2", "11/2", "5 cm", "5 km", "x", "X", "(1,2)", "(2,1)", "1,000", "1, 000", "1e9999", "1e-9999"]
    assert len(set(map(answer_key, distinct))) == len(distinct)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("x = 5", "5", True),
        ("5", "5, 5.0", True),
        ("(1, 2)", "1, 2", False),
        ("1 + x", "x + 1", True),
        ("5", "4, 5", False),
    ],
)
def test_equivalent_is_symmetric(a, b, same):
    assert equivalent(a, b) is equivalent(b, a) is same

"""One spelling for the many ways of typing the same maths: Unicode, plain text and LaTeX's decorations."""

import re
import unicodedata
from collections.abc import Callable

FUNCTION_NAMES = ("arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "sin", "cos", "tan", "cot", "sec", "csc",
                  "log", "ln", "exp", "sqrt")  # fmt: skip

_SYMBOLS = str.maketrans({
    "−": "-", "–": "-", "—": "-", "×": r"\cdot ", "·": r"\cdot ", "⋅": r"\cdot ", "∗": "*", "÷": "/", "⁄": "/",
    "π": r"\pi ", "∞": r"\infty ", "√": r"\sqrt ", "∛": r"\sqrt[3] ", "∜": r"\sqrt[4] ", "±": r"\pm ", "∓": r"\mp ",
    "≤": r"\le ", "≥": r"\ge ", "⩽": r"\le ", "⩾": r"\ge ", "≠": r"\ne ", "≈": r"\approx ", "∈": r"\in ",
    "∪": r"\cup ", "∅": r"\{\}", "ℝ": r"\mathbb{R}", "°": r"^\circ ", "º": r"^\circ ", "℃": r"^\circ C",
    "⟨": "(", "⟩": ")", "⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil ", "∠": r"\angle ",
    "\u200b": "", "。": ".",
})  # fmt: skip
_TOKEN = r"([\da-zA-Z]|\\pi)"
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"

Rewrite = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


def _rewrites(*rules: tuple[str, str | Callable[[re.Match[str]], str]]) -> list[Rewrite]:
    return [(re.compile(pattern), replacement) for pattern, replacement in rules]


_UNICODE = _rewrites(
    (r"[⁰¹²³⁴-⁹⁺⁻ⁿ]+", lambda match: "^{" + unicodedata.normalize("NFKC", match[0]) + "}"),
    (r"[₀-₉]+", lambda match: "_{" + unicodedata.normalize("NFKC", match[0]) + "}"),
    (r"[¼-¾⅐-⅞]", lambda match: "\\frac{" + unicodedata.normalize("NFKC", match[0]).replace("⁄", "}{") + "}"),
)
_DECORATIONS = _rewrites(
    (r"(?<=\d)(?:,\\[!,] ?| ?\{, ?\}|\\[,;] ?)(?=\d{3}(?!\d))", ""),
    (r"(?<=\d)\{,\}(?=\d)", "."),
    (r"(?<=\d)(?:\^\{?\\(?:text|mathrm)\{(?:st|nd|rd|th)\}\}?|\^\{(?:st|nd|rd|th)\}|(?:st|nd|rd|th)\b)", ""),
    (r"\\\\(?:\[\d+[a-z]{2}\])?", r" \\\\ "),
    (r"\\[$€£!()\[\]]|[$€£¥₹]|\\(?:(?:left|right|[bB]igg?[lr]?)(?:\.|(?![a-zA-Z]))|displaystyle|limits|boxed)", ""),
    (r"(?<!\\)\\[,;: ]|\\q?quad|~|&nbsp;|\\(?:begin|end)\{(?:align|equation|gather)[a-z*]*\}", " "),
    (r"\\(?:text(?:bf|it|rm|normal|sf|tt|up)?|math(?:rm|it|sf)|mbox|hbox)\s*\{", r"\\text{"),
    (r"\\(?:mathbf|boldsymbol|bm|underline)\s*\{([^{}]*)\}", r" \1"),
    (r"\\operatorname\{(sin|cos|tan|cot|sec|csc|log|ln|exp)\}", r"\\\1"),
    (r"\\text\{([ei]?|,? ?(?:and|or) ?|, ?|[^{}]*(?:\d|illion|thousand)[^{}]*| ?\\?% ?| +)\}", r" \1 "),
    (r"^\s*\\text\{([^{}]*)\}[\s.]*$", r"\1"),
    (r"<sup>([^<]*)</sup>", r"^{\1}"),
    (r"<sub>([^<]*)</sub>", r"_{\1}"),
)
_SYNONYMS = _rewrites(
    (r"\\[dtc]frac", r"\\frac"),
    (r"\\[dt]binom", r"\\binom"),
    (r"\*\*", "^"),
    (r"\b(?:np|math)\.", ""),
    (r"\\times|\\ast\b|\*|(?<=\d) x (?=\d)|(?<=\d)x(?=10\^)", r"\\cdot "),
    (r"\\div\b", "/"),
    (r"\\leq?(?:slant)?(?![a-z])|<=", "≤"),
    (r"\\geq?(?:slant)?(?![a-z])|>=", "≥"),
    (r"\\neq?(?![a-z])| !=", "≠"),
    (r"\\lt(?![a-z])", "<"),
    (r"\\gt(?![a-z])", ">"),
    (r"\\approx", "≈"),
    (r"\\equiv|≡", "="),
    (r"\\in(?![a-z])", "∈"),
    (r"\\cup|(?<=[)\]]) ?[Uu] ?(?=[(\[])", "∪"),
    (r"\\pm(?![a-z])|\+/-", "±"),
    (r"\\mp(?![a-z])", "∓"),
    (r"\\%", "%"),
    (r"\\langle", "("),
    (r"\\rangle", ")"),
    (r"\\lbrace", r"\\{"),
    (r"\\rbrace", r"\\}"),
    (r"\\(?:[lr]?vert|mid)(?![a-z])", "|"),
    (r"\\(?:emptyset|varnothing)", r"\\{\\}"),
    (r"(?:\{ ?\})?\^ ?(?:\\circ|\{ ?\\circ ?\})|\\degree|\\circ$", "°"),
    (r"(?<![\\a-zA-Z])pi(?![a-zA-Z])", r"\\pi"),
    (rf"(?<![\\a-zA-Z])({'|'.join(FUNCTION_NAMES)})(?![a-zA-Z}}])(?<!\dsec)(?<! sec)", r"\\\1"),
    (r"(?<![\\a-zA-Z])(?:[Ii]nfinity|inf|oo)(?![a-zA-Z])", r"\\infty"),
    (r"\+ ?\\infty", r"\\infty"),
    (r"^(?i:all real numbers|all reals)$|\\mathbb ?\{?R\}?", r"(-\\infty,\\infty)"),
)
_ARGUMENTS = _rewrites(
    (r"\s+", " "),
    (rf"(\\frac|\\binom) ?(?:{_TOKEN}|(?=\{{))", lambda match: f"{match[1]}{{{match[2]}}}" if match[2] else match[1]),
    (rf"((?:\\frac|\\binom){_BRACED}) ?{_TOKEN}", r"\1{\2}"),
    (r"(\\sqrt(?:\[\d+\])?) *(\d+(?:\.\d+)?|[a-zA-Z]|\\pi)", r"\1{\2}"),
    (r"\^ ?(-?\d+(?:\.\d+)?|-?[a-zA-Z])", r"^{\1}"),
    (r"_ ?(\d+|[a-zA-Z])", r"_{\1}"),
    (r"_\{\\(?:text\{ ?(\w+) ?\}|(odot|oplus|max|min))\}", r"_{\1\2}"),
)
_PARENTHESISED = re.compile(r"(\\sqrt(?:\[\d+\])?|\^) *\(")
_TOWER = re.compile(r"\^\{([^{}]*)\}((?:\^\{[^{}]*\})+)")


def tidy(text: str) -> str:
    """`text` as LaTeX without decoration, with relations and a few operators as single characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _apply(_UNICODE, text).translate(_SYMBOLS))
    if "\\begin" not in text:
        text = re.sub(r"\\\\(?=[a-zA-Z]{2})", r"\\", text)  # escaped once too often on its way through JSON
    text = _apply(_DECORATIONS, text).strip().rstrip(".").strip()
    text = _apply(_ARGUMENTS, _brace_arguments(_apply(_SYNONYMS, text)))
    return _TOWER.sub(_nest, text).strip()


def _apply(rewrites: list[Rewrite], text: str) -> str:
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def _brace_arguments(text: str) -> str:
    """sqrt(x+1) and 2^(n-1) take braces."""
    characters = list(text)
    for opening in _PARENTHESISED.finditer(text):
        depth = 0
        for index in range(opening.end() - 1, len(text)):
            depth += (text[index] == "(") - (text[index] == ")")
            if depth == 0:
                characters[opening.end() - 1], characters[index] = "{", "}"
                break
    return "".join(characters)


def _nest(tower: re.Match[str]) -> str:
    """2^3^4 is 2^(3^4)."""
    exponents = [tower[1], *re.findall(r"\{([^{}]*)\}", tower[2])]
    return "".join(f"^{{{exponent}" for exponent in exponents) + "}" * len(exponents)

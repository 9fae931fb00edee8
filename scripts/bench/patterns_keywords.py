"""The baselines: a text shows a pattern if it holds any phrase of a list."""

from collections.abc import Mapping

# The cues usual in studies of reasoning traces, and the words of our own definitions.
USUAL = {
    "constraint_setup": "set up|setting up|system of equations|denote|constraint|let x|let $x|let \\( x|let \\(x",
    "structural_reasoning": "symmetr|without loss|wlog|parity|invariant|periodic|cycle"
    "|bijection|coloring|colouring|pigeonhole",
    "proof_by_contradiction": "contradict|the contrary|suppose not|absurd",
    "case_analysis": "case 1|case 2|cases|casework|first case|either case",
    "induction": "induct|base case",
    "enumeration": " list|enumerat|try different|trial and error|first few|brute force|one by one|possible values",
    "working_backwards": "backward|work back|revers|undo",
    "verification": "verif|check|confirm|make sure|to be sure|validate",
    "backtracking": "alternatively|another way|another approach|different approach|instead|maybe|perhaps|what if"
    "|try again|start over|reconsider",
    "subgoal_setting": "first,|next,|step 1|break down|break it down|break this down|start by|lemma|it suffices",
}

# The usual lists, with each phrase added or dropped that raised their score on the development traces.
TUNED = {
    "verification": USUAL["verification"] + "|correct|indeed|matches|mistake|same result",
    "backtracking": USUAL["backtracking"].replace("|another way", "").replace("|instead", "") + "|?",
}


def keyword_patterns(text: str, lists: Mapping[str, str] = USUAL) -> set[str]:
    lowered = text.lower()
    return {name for name, phrases in lists.items() if any(phrase in lowered for phrase in phrases.split("|"))}

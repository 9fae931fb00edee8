"""The accuracy table in docs/patterns.md is that of the rules as they are now."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_gives_the_measured_precision_and_recall(shared_data):
    command = [sys.executable, ROOT / "scripts/bench/patterns_accuracy.py", "--data", shared_data]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    table = printed.split("Model-labelled, all texts")[1].split("\n\n")[0]
    figure = r"(\d\.\d\d \[.*?\])"
    measured = re.findall(rf"(\w+) +(\w+) +\d+ +{figure} \S+ +{figure}", table)
    manual = (ROOT / "docs/patterns.md").read_text(encoding="utf-8")
    assert len(measured) == 12
    assert re.findall(rf"`(\w+)` \| (\w+) \| \d+ \| {figure} \| {figure}", manual) == measured

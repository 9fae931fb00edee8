import subprocess
import sys
from pathlib import Path

from tests.sampling.support import save_tiny_model

SCRIPT = Path(__file__).parents[2] / "scripts/bench/sampling_gpu.py"
# psutil stays: only a CPU needs it, to size the cache.
BARE = """
import runpy, sys
absent = ["accelerate", "lm_eval", "pandas", "peft", "pyarrow", "pydantic", "scipy", "sklearn"]
sys.modules.update(dict.fromkeys(absent))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_it_runs_without_the_harnesss_other_dependencies(tmp_path):
    small = ["--device=cpu", "--dtype=float32", "--problems=2", "-n=3", "--max-tokens=5", "--batch-sizes=4"]
    command = [sys.executable, "-c", BARE, SCRIPT, "--model", save_tiny_model(tmp_path), *small]
    assert "times generate" in subprocess.check_output(command, text=True)

"""The README's first command, after its install."""

from eval_harness.report import compare


def test_the_quickstart_shows_mode_collapse(trainer, tmp_path):
    process = trainer.start(["run", "quickstart", "--out", str(tmp_path)], entry=["-m", "sage_ext.study"])
    try:
        console, _ = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode == 0, console
    assert "grpo-branch against base" in console
    assert "data:image/svg" in (tmp_path / "report.html").read_text()

    def pass_at_16(name):
        table = compare([tmp_path / "runs" / name / "seed-0" / "samples"], ks=[16], patterns=False).table()
        return table[table["metric"] == "pass@k"]["value"].iloc[-1]

    assert pass_at_16("grpo-no-kl") < pass_at_16("base") - 0.05

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from eval_harness.sampling.seeds import sample_seed
from eval_harness.store import Manifest, Run, RunWriter, Sample, new_run
from eval_harness.store import samples as sample_files
from eval_harness.store.digests import source_digest
from eval_harness.tasks.problems import Problem

PROBLEMS = [Problem("sums", "025", "1 + 1?", "2", "math"), Problem("sums", "NA", "1 + 2?", "3", "math")]
SAMPLES = [
    Sample("sums", problem.problem_id, index, f"Voilà: \\boxed{{{index}}}", 5, "stop", 2**62 + index)
    for problem in PROBLEMS
    for index in (3, 1, 0, 2)
]


def write(path, samples=SAMPLES, **manifest):
    with new_run(path) as writer:
        for sample in samples:
            writer.add(sample)
        writer.describe(Manifest(n=4, **manifest), PROBLEMS)
    return Run.open(path)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def as_in_a_new_process():
    load_object.cache_clear()
    source_digest.cache_clear()


class Lengths:
    """A derived table that notes which samples it had to compute."""

    def of(self, run, version="1"):
        self.computed = []
        return run.derived("lengths", version, self._compute)

    def _compute(self, sample, problem):
        self.computed.append(sample)
        return {"length": len(sample.response), "gold": problem.gold}


@pytest.fixture
def run(tmp_path):
    return write(tmp_path / "run")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(sample_files, "CHUNK_BYTES", 200)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.just("a\u2028b\r\n\x00\x85"), max_size=5))
def test_any_text_comes_back_as_written(tmp_path_factory, texts):
    samples = [Sample("sums", "025", index, text) for index, text in enumerate(texts)]
    assert list(write(tmp_path_factory.mktemp("run"), samples).samples()) == samples


def test_half_a_surrogate_pair_does_not_damage_the_run(tmp_path):
    (sample,) = write(tmp_path / "run", [Sample("sums", "025", 0, "a\ud83db")]).samples()
    assert sample.response == "a?b"


def test_pandas_reads_the_samples(run):
    table = pd.read_json(run.path / "samples.jsonl", lines=True, dtype=False)
    assert table.to_dict("records") == [vars(sample) for sample in SAMPLES]


def test_a_record_torn_at_any_byte_is_ignored_and_then_replaced(run, small_chunks):
    file = run.path / "samples.jsonl"
    whole = file.read_bytes()
    for length in range(whole.rindex(b"\n", 0, -1) + 1, len(whole)):
        file.write_bytes(whole[:length])
        assert list(run.samples()) == SAMPLES[:-1]
        with RunWriter(run.path) as writer:
            writer.add(SAMPLES[-1])
        assert file.read_bytes() == whole


def test_a_torn_record_longer_than_a_chunk_is_cut_off(run, small_chunks):
    with (run.path / "samples.jsonl").open("ab") as file:
        file.write(b'{"response": "' + b"x" * 1000)
    with RunWriter(run.path) as writer:
        writer.add(extra := replace(SAMPLES[0], index=4))
    assert list(run.samples()) == [*SAMPLES, extra]


def test_damage_inside_the_file_is_named(run, small_chunks):
    edit(run.path / "samples.jsonl", '"NA", "index": 1', "\0\0\0")
    with pytest.raises(UserError, match=r"samples\.jsonl, line 6 is damaged"):
        run.verdicts()


def test_a_doubled_sample_is_refused(tmp_path):
    with pytest.raises(UserError, match="sample 3 of sums 025 twice"):
        write(tmp_path / "run", [*SAMPLES, SAMPLES[0]]).verdicts()


def test_a_second_writer_is_refused_but_a_reader_is_not(run):
    with RunWriter(run.path):
        with pytest.raises(UserError, match="another process is writing"), RunWriter(run.path):
            pass
        assert len(run.verdicts()) == len(SAMPLES)


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "problems.jsonl", "samples.jsonl"])
@pytest.mark.parametrize("writing", [RunWriter, new_run])
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, name, writing):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match=r"not a run|already holds"), writing(tmp_path):
        pass
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "{}"}


def test_a_new_run_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_run(tmp_path / "run") as writer:
        writer.add(SAMPLES[0])
        shutil.copytree(tmp_path / ".run.unfinished", tmp_path / "as if killed")
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == ["as if killed"]

    (tmp_path / "as if killed").rename(tmp_path / ".run.unfinished")
    assert list(write(tmp_path / "run").samples()) == SAMPLES
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_derived_rows_are_computed_once_and_sorted(run, small_chunks):
    lengths = Lengths()
    table = lengths.of(run)
    assert lengths.computed == SAMPLES
    assert table["index"].tolist() == [0, 1, 2, 3] * 2
    assert table["gold"].tolist() == ["2"] * 4 + ["3"] * 4
    pd.testing.assert_frame_equal(lengths.of(run), table)
    assert lengths.computed == []

    with RunWriter(run.path) as writer:
        writer.add(extra := replace(SAMPLES[0], index=4))
    assert len(lengths.of(run)) == len(SAMPLES) + 1
    assert lengths.computed == [extra]
    lengths.of(run, version="2")
    assert lengths.computed == [*SAMPLES, extra]


def test_verdicts_follow_an_edited_sample_or_gold(run):
    def correct():
        return run.verdicts().query("verdict == 'correct'")["index"].tolist()

    assert correct() == [2, 3]
    edit(run.path / "samples.jsonl", "boxed{1}", "boxed{2}")
    assert correct() == [1, 2, 3]
    edit(run.path / "problems.jsonl", '"gold": "3"', '"gold": "0"')
    assert correct() == [1, 2, 0]


def test_verdicts_follow_an_edited_verifier_and_outlive_it(tmp_path):
    source = tmp_path / "check.py"
    verifier = f"{source}:verify"
    source.write_text("def verify(gold, response): return True")
    run = write(tmp_path / "run", verifier=verifier, verifier_digest=source_digest(verifier))
    assert set(run.verdicts()["verdict"]) == {"correct"}

    source.write_text("def verify(gold, response): return False")
    as_in_a_new_process()
    with pytest.raises(UserError, match="SAGE_TRUST_VERIFIER=1"):
        run.verdicts()
    assert set(Run.open(run.path, trust_verifier=True).verdicts()["verdict"]) == {"wrong"}

    source.unlink()
    as_in_a_new_process()
    assert set(run.verdicts()["verdict"]) == {"correct"}


def test_code_that_a_manifest_names_is_not_run_unasked(run, tmp_path):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    edit(run.path / "manifest.json", '"verifier": null', f'"verifier": "{tmp_path}/code.py:verify"')
    with pytest.raises(UserError, match="If you trust it"):
        Run.open(run.path).verdicts()
    assert not (tmp_path / "ran").exists()


def test_a_cache_that_cannot_be_read_or_written_is_passed_over(run):
    expected = run.verdicts()
    (part,) = run.path.glob("derived/*/*.parquet")
    part.write_bytes(part.read_bytes()[:50])
    pd.testing.assert_frame_equal(run.verdicts(), expected)

    shutil.rmtree(run.path / "derived")
    (run.path / "derived").touch()  # stops root from writing too, which permissions would not
    pd.testing.assert_frame_equal(run.verdicts(), expected)


def test_a_column_may_be_empty_in_some_chunks(tmp_path, small_chunks):
    unknown = [Sample("sums", "025", index, "no idea " * 30) for index in (4, 5)]
    verdicts = write(tmp_path / "run", unknown + SAMPLES).verdicts()
    assert verdicts["tokens"].isna().sum() == verdicts["answer"].isna().sum() == 2
    assert list(write(tmp_path / "empty", []).verdicts()) == list(verdicts)


def test_what_is_not_a_readable_run_is_named(run, tmp_path):
    with pytest.raises(UserError, match=r"not a run: it has no manifest\.json"):
        Run.open(tmp_path)
    (run.path / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match=r"format version 2.*Upgrade"):
        Run.open(run.path)
    (run.path / "manifest.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        Run.open(run.path)


def test_a_run_of_format_version_1_opens(tmp_path):
    """Every release must pass this on the folder as it is: never regenerate or edit it."""
    run = Run.open(shutil.copytree(Path(__file__).parent / "run_v1", tmp_path / "run"))
    manifest = run.manifest
    assert (manifest.format_version, manifest.n, manifest.seed, manifest.sampling.max_tokens) == (1, 4, 7, 48)
    assert [problem.gold for problem in run.problems()] == ["4", "15"]
    first = Sample("sums", "a", 0, "Voilà.</think>\n\\boxed{4}", 2, "stop", sample_seed(7, "sums", "a", 0))
    assert next(run.samples()) == first
    assert run.verdicts().groupby("problem_id")["verdict"].agg(list).to_dict() == {
        "a": ["correct", "correct", "no_answer", "correct"],
        "b": ["correct", "correct", "no_answer", "no_answer"],
    }

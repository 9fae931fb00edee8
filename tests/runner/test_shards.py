import pytest

from eval_harness.errors import UserError
from eval_harness.plugins import load_object
from eval_harness.runner import evaluate, merge
from eval_harness.store import Run
from tests.runner.support import contents, sage_eval, snapshot


@pytest.fixture
def shard(options, tmp_path):
    def sample(part, **changes):
        out = tmp_path / f"shard {part.replace('/', ' of ')} {list(changes)}"
        return evaluate(**options | changes | {"out": out, "shard": part}).path

    return sample


@pytest.mark.parametrize("total", [2, 6], ids=["two", "more than problems"])
@pytest.mark.parametrize("stop_after_correct", [None, 2])
def test_merged_shards_are_the_whole_run(options, shard, server, tmp_path, total, stop_after_correct):
    options |= {"stop_after_correct": stop_after_correct, "concurrency": 1}
    shards = [shard(f"{number}/{total}") for number in reversed(range(total))]
    requests, before = len(server.seeds), snapshot(shards[0])
    assert sage_eval("merge", *shards, "--out", tmp_path / "merged").exit_code == 0

    assert contents(Run.open(tmp_path / "merged")) == contents(evaluate(**options))
    assert len(server.seeds) == 2 * requests
    assert snapshot(shards[0]) == before
    extended = evaluate(**options | {"n": 9, "out": tmp_path / "merged"})
    assert contents(extended) == contents(evaluate(**options | {"n": 9}))


def test_merging_keeps_a_verifiers_verdicts_without_calling_it(options, tmp_path):
    for number in range(2):
        source = tmp_path / f"copy{number}.py"
        source.write_text("def verify(gold, response): return '{0}' in response")
        evaluate(**options | {"out": tmp_path / str(number)}, shard=(number, 2), verifier=f"{source}:verify")
        source.unlink()
    load_object.cache_clear()
    merged = merge([tmp_path / "0", tmp_path / "1"], tmp_path / "merged")
    assert (merged.verdicts()["verdict"] == "correct").tolist() == ["{0}" in s.response for s in contents(merged)]


def test_what_is_not_one_whole_run_is_not_merged(options, shard, tmp_path):
    def refusal(*shards):
        with pytest.raises(UserError) as error:
            merge(shards, tmp_path / "merged")
        assert not (tmp_path / "merged").exists()
        return str(error.value)

    first, second = shard("0/2"), shard("1/2")
    assert "missing: 1/2" in refusal(first)
    assert "0/2 is one too many" in refusal(first, second, first)
    assert "1/3 is one too many" in refusal(first, shard("1/3"))
    assert "seed: 1, not 0" in refusal(first, shard("1/2", seed=1))
    assert "n: 9, not 8" in refusal(first, shard("1/2", n=9))
    assert "number of problems" in refusal(first, shard("1/2", limit=4))
    assert "not a shard" in refusal(first, evaluate(**options).path)
    with pytest.raises(UserError, match="already holds something"):
        merge([first, second], first)

    samples = second / "samples.jsonl"
    samples.write_bytes(samples.read_bytes()[:-1])
    assert f"unfinished: {second}" in refusal(first, second)

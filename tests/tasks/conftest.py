import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes rows as JSON Lines, or text or bytes as they are."""

    def save(content, name="problems.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save

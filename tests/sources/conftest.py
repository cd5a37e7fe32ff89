import pytest

from fitline.sources.text import reader as text


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes, and gives the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_partitions(monkeypatch):
    monkeypatch.setattr(text, "PARTITION_BYTES", 4096)

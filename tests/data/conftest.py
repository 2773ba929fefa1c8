import pytest


@pytest.fixture(autouse=True)
def isolated_data(monkeypatch, tmp_path):
    """No test sees the user's archive or cache, or downloads unless it asks to."""
    monkeypatch.delenv("MCNN_DATA_DIR", raising=False)
    monkeypatch.setenv("MCNN_OFFLINE", "1")
    monkeypatch.setenv("MCNN_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="Mine_TRAIN.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file

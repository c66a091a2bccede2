import pytest


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few lines take the paths of a large one."""
    monkeypatch.setattr("boxeval.formats._io.lines.CHUNK_BYTES", 64)
    monkeypatch.setattr("boxeval.formats.parquet.reader._BATCH_ROWS", 7)
    monkeypatch.setattr("boxeval.data.tables.packing._PART_ROWS", 5)
    monkeypatch.setattr("boxeval.formats._io.small_files._BATCH_FILES", 3)

import os

import pytest

from sharpen_sym.runtime import cache


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHARPEN_SYM_CACHE", str(tmp_path))


def test_an_entry_under_another_name_is_not_read():
    cache.write(b"one", b"1")
    assert cache.read(b"one") == b"1"
    cache._path(b"one").rename(cache._path(b"other"))
    assert (cache.read(b"one"), cache.read(b"other")) == (None, None)


def test_the_entries_unused_for_longest_are_dropped(monkeypatch, tmp_path):
    (tmp_path / "mine.txt").write_bytes(bytes(1000))
    for age, key in enumerate([b"new", b"old", b"oldest, but read"]):
        cache.write(key, bytes(100))
        os.utime(cache._path(key), (100 - age, 100 - age))
    cache.read(b"oldest, but read")
    monkeypatch.setattr(cache, "LARGEST_BYTES", 300)
    cache._trim.cache_clear()  # as in a new process
    cache.write(b"next", b"")
    assert [bool(cache.read(key)) for key in (b"new", b"old", b"oldest, but read")] == [1, 0, 1]
    assert (tmp_path / "mine.txt").exists()

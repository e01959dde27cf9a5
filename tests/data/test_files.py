import pytest

from rbfpde_lib.data.files import staged


def test_an_interruption_replaces_none_of_the_files(tmp_path):
    with staged(tmp_path) as drafts:
        for name in "ab":
            (drafts / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path) as drafts:
        (drafts / "a").write_text("new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}

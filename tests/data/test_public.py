import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import rbfpde_lib as rp
from rbfpde_lib.data import public
from rbfpde_lib.data.files import atomic


def test_examples_have_their_layout_and_credit(public_data):
    for name in ("burgers", "kdv", "kuramoto_sivashinsky", "allen_cahn"):
        assert rp.load_example(name)["u"].dims == ("t", "x")
    gel = rp.load_example("gel")
    assert dict(gel.sizes) == {"t": 25, "x": 120, "y": 150} and "DeePyMoD" in gel.attrs["credit"]


def test_a_download_is_checked_and_kept(public_data, tmp_path, monkeypatch):
    served = tmp_path / "served" / public.PYSINDY
    served.mkdir(parents=True)
    for name in ("burgers.mat", "kdv.mat"):
        (served / name).write_bytes((public_data / "burgers.mat").read_bytes())
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(public, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("RBFPDE_DATA")
        first = rp.load_example("burgers")
        (served / "burgers.mat").unlink()
        assert rp.load_example("burgers").equals(first)
        with pytest.raises(ValueError, match="SHA256"):
            rp.load_example("kdv")
        with pytest.raises(FileNotFoundError, match="Put AC.mat in"):
            rp.load_example("allen_cahn")
        server.shutdown()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

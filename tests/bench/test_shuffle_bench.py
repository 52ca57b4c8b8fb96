import json
import shutil

import pytest

from headrace._cli import main

COMMAND = ["bench", "shuffle", "--device", "host", "--mib", "1", "--runs", "1"]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
def test_each_back_end_is_timed_beside_its_bare_transport(tmp_path, capsys):
    assert main([*COMMAND, "--json", str(tmp_path / "out.json")]) == 0
    output = capsys.readouterr().out
    assert "of the fastest bare transport" in output and "not GPU figures" in output
    paths = json.loads((tmp_path / "out.json").read_text())["paths"]
    assert [path["transport"][:4] for path in paths] == ["UCX ", "Open"]
    assert all(path["bare"]["rate"] > 0 and path["random"]["rate"] > 0 for path in paths)


def test_a_missing_back_end_is_reported(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main([*COMMAND, "--backends", "mpi"]) == 1
    assert "mpi: not measured: there is no mpirun" in capsys.readouterr().out

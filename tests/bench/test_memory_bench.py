import json

from headrace._cli import main
from support.engines import DEVICE, MANAGED


def test_every_configuration_is_timed_and_checked(tmp_path, capsys):
    arguments = ["--rows", 2000, "--runs", 1, "--milliseconds", 1, "--device", DEVICE]
    arguments += ["--json", tmp_path / "out.json", *(["--managed"] if MANAGED else [])]
    assert main(["bench", "memory", *map(str, arguments)]) == 0
    assert capsys.readouterr().out.count(" ok\n") == (5 if MANAGED else 3)
    figures = json.loads((tmp_path / "out.json").read_text())
    rates = figures["allocation"][-1]["pairs_per_second"]
    assert rates["Pool(Cuda)"] > rates["Cuda"] > 0
    assert figures["query"]["Pool(Cuda)"]["peak_device_bytes"] > 0


def test_managed_memory_is_left_out_unless_asked_for(capsys):
    arguments = ["--rows", "20", "--runs", "1", "--milliseconds", "1", "--device", "host"]
    assert main(["bench", "memory", *arguments]) == 0
    assert "Managed" not in capsys.readouterr().out

import json

from headrace._cli import main


def test_every_part_is_measured_and_checks_its_results(tmp_path, capsys):
    assert main(["bench", "heap", "--device", "host", "--json", str(tmp_path / "out.json")]) == 0
    assert "not GPU figures" in capsys.readouterr().out
    parts = json.loads((tmp_path / "out.json").read_text())["parts"]
    assert parts["allocation"]["usable after freeing 90%, %"]["heap"] > 98
    fragmentation = parts["wator"]["most fragmentation within a step, %"]
    assert 0 < fragmentation["heap, sorted"] < fragmentation["heap"]
    assert len(parts["passes"]) == 4
    assert set(parts["lists"]["short lists, ms"]) == {"heap", "arena", "sort"}
    peaks = parts["strings"]["last, peak MiB"]
    assert peaks["heap"] < peaks["arena"]

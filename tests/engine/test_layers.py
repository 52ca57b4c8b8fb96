import subprocess
import sys
from pathlib import Path

CHECK = Path(__file__).parents[2] / "scripts" / "check_layers.py"


def test_the_layer_check_finds_includes_of_later_layers(tmp_path):
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "pool.cpp").write_text(
        '#include "headrace/device/device.hpp"\n'
        '#include "headrace/flow/task.hpp"\n'
        '#include "../plan/plan.hpp"\n'
        "#include <vector>\n"
    )
    done = subprocess.run([sys.executable, CHECK, tmp_path], capture_output=True, text=True)
    assert done.returncode == 1
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == ["2", "3"]

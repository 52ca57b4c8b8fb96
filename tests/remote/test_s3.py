import importlib.util
import os
import sys
from pathlib import Path

from clusters.launch import require, run_in_namespace
from headrace._core import kernel_cache_directory


def test_a_real_server_is_read(tmp_path, monkeypatch):
    weed = os.environ.get("HEADRACE_TEST_SEAWEEDFS")
    require(weed, "SeaweedFS, whose `weed` HEADRACE_TEST_SEAWEEDFS would name,")
    require(importlib.util.find_spec("obstore"), "obstore")
    for name in [x for x in os.environ if x.startswith("AWS_") or x.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HEADRACE_CACHE_DIR", kernel_cache_directory())
    monkeypatch.setenv("HOME", str(tmp_path))
    program = Path(__file__).with_name("s3_checks.py")
    status, output = run_in_namespace([sys.executable, program, weed, tmp_path])
    assert status == 0 and "passed credentials_show_nowhere" in output, output
    assert "hidden" not in output

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "codecs.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(), flags=re.DOTALL)


def test_the_page_has_examples_that_check_themselves():
    assert len(EXAMPLES) >= 2
    assert all("assert " in example for example in EXAMPLES)


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_an_example_runs(number, device):
    if "import cupy" in EXAMPLES[number]:
        if device == "host":
            pytest.skip("device arrays need a GPU")
        pytest.importorskip("cupy")
    exec(EXAMPLES[number], {})

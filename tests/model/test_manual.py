import re
import runpy
from pathlib import Path

import keras


def test_the_layers_page(tmp_path):
    page = (Path(__file__).parents[2] / "docs/layer.md").read_text(encoding="utf-8")
    (script := tmp_path / "script.py").write_text("".join(re.findall("```python\n(.*?)```", page, re.DOTALL)), "utf-8")
    keras.utils.set_random_seed(0)
    names = runpy.run_path(script)
    assert names["history"]["accuracy"][-1] > 0.8 and names["history"]["rate_bits"][-1] > 1
    assert names["scores"].log_loss_bits < -1  # No single Gaussian gets there.

"""A small training project whose `Meter` keeps every prediction: 64 KiB a step."""

METER = """\
class Meter:
    def __init__(self):
        self.history = []

    def update(self, pred):
        self.history.append({kept})
"""

ONE_THREAD = "import os\nos.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
"""Beside other tests, NumPy's threads spend most of their time waiting for each other."""

FILES = {
    "pyproject.toml": """\
        [project]
        name = "mytrain"
        version = "0.1.0"
        requires-python = ">=3.11"
        dependencies = ["numpy==1.26.4"]

        [build-system]
        requires = ["setuptools"]
        build-backend = "setuptools.build_meta"

        [tool.setuptools]
        packages = ["mytrain"]
        """,
    "requirements.txt": "numpy==1.26.4\n",
    "configs/base.json": '{"steps": 15000}\n',
    "mytrain/__init__.py": "",
    "mytrain/metrics.py": METER.format(kept="pred"),
    "mytrain/engine.py": """\
        import numpy as np

        from .metrics import Meter


        class Trainer:
            def __init__(self):
                self.w = np.random.rand(256, 128)
                self.meter = Meter()

            def fit(self, steps):
                for step in range(steps):
                    x = np.random.rand(64, 256)
                    pred = np.tanh(x @ self.w)
                    self.w -= 1e-4 * x.T @ pred
                    self.meter.update(pred)
        """,
    "train.py": """\
        import json

        from mytrain.engine import Trainer

        cfg = json.load(open("configs/base.json"))
        Trainer().fit(cfg["steps"])
        """,
    "tests/test_engine.py": """\
        from mytrain.engine import Trainer


        def test_long_fit():
            Trainer().fit(3000)
        """,
}

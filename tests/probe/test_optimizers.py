"""Optimizer steps, with a stand-in for the two functions of PyTorch that the agent uses."""

import pytest

TORCH = {
    "__init__.py": "from . import compiler\nfrom .optim import optimizer\nfrom . import trainer",
    "compiler.py": "def is_compiling(): return False",
    "optim/optimizer.py": "hooks = []\nregister_optimizer_step_post_hook = hooks.append\n"
    "def step():\n    for hook in hooks: hook(None, (), {})",
    "trainer.py": "from .optim import optimizer\ndef fit(n):\n    for _ in range(n): optimizer.step()",
}


@pytest.mark.parametrize(
    ("source", "steps"),
    [("torch.trainer.fit(30)", 30), ("for _ in range(30): torch.optim.optimizer.step()", 0)],
)
def test_steps_count_only_in_a_librarys_loop(run, tmp_path_factory, monkeypatch, source, steps):
    site = tmp_path_factory.mktemp("site")
    (site / "torch/optim").mkdir(parents=True)
    for name, text in TORCH.items():
        (site / "torch" / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert run(f"import torch\n{source}").board.get("optimizer", 0) == steps

"""Models for releases of Transformers that want other files than today's."""

import pytest

from reprokit.trials import models

REPOSITORY = ["config.json", "model.safetensors", "pytorch_model.bin", "tf_model.h5", "flax_model.msgpack"]


@pytest.mark.parametrize(
    ("packages", "weights"),
    [
        ({"transformers": "4.30.0", "torch": "2.0.1"}, "model.safetensors"),
        ({"transformers": "4.29.2", "torch": "2.0.1"}, "pytorch_model.bin"),
        ({"transformers": "3.5.1", "tensorflow-cpu": "2.3.1"}, "tf_model.h5"),
        ({"transformers": "4.20.0", "jax": "0.3.14"}, "flax_model.msgpack"),
        ({"torch": "1.13.0"}, "model.safetensors"),
    ],
)
def test_the_weights_are_in_a_format_that_the_environment_reads(packages, weights):
    assert models._needed(REPOSITORY, models.formats_for(packages)) == ["config.json", weights]


@pytest.mark.engine
def test_transformers_from_before_the_shared_cache_finds_a_fetched_model(cli):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    cli.write(
        "case.py",
        f"import transformers\nprint(transformers.AutoTokenizer.from_pretrained('{name}').tokenize('Hi'))",
    )
    run = cli.json(
        "run", "case.py", "--python", "3.9", "--with", "transformers==4.21.3", "--fetch-model", name
    )
    assert (cli.printed(), len(run["stand_ins"])) == ("['hi']\n", 1)

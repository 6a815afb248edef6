"""What an imported case may get in place of the reporter's files, and what is still asked for."""

import time

import pytest

from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.overrides import Overrides
from reprokit.errors import InputError
from reprokit.experiments.triage import TriageRequest
from reprokit.importing.importer import import_thread
from reprokit.importing.report.thread import Discussion, Post


def imported(code):
    return import_thread(Discussion(Post(f"Memory keeps growing.\n```python\n{code}\n```")))


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("from keras.datasets import mnist\nmnist.load_data()", ["data"]),
        ("from keras.applications import VGG16\nVGG16()", ["weights"]),
        ("import torchvision\ntorchvision.datasets.CIFAR10('data', download=True)", ["data"]),
        ("import torchvision\ntorchvision.models.resnet18(pretrained=True).cuda()", ["cpu", "weights"]),
        ("from sklearn.datasets import fetch_20newsgroups\nfetch_20newsgroups()", ["data"]),
        ("from PIL import Image\nphoto = 'path/to/photo'\nImage.open(photo)", ["images"]),
        ("import cv2, glob\nfor name in glob.glob('shots/*.jpg'):\n    cv2.imread(name)", ["images"]),
        (
            "import cv2, os\nfor name in os.listdir('in'):\n    cv2.imread(os.path.join('in', name))",
            ["images"],
        ),
        ("import keras\nkeras.utils.image_dataset_from_directory('/data/cats')", ["images"]),
        ("import torch\ntorch.ones(1, device='cuda' if torch.cuda.is_available() else 'cpu')", []),
        ("import matplotlib.pyplot as plt\nplt.savefig('out.png')", []),
    ],
)
def test_what_a_stand_in_supplies_is_not_missing(code, allowed):
    report = imported(code)
    assert (report.missing, report.case.config.stand_ins.allow) == ([], allowed)


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import cv2, numpy\ncv2.imread('a.png')\nnumpy.load('masks.npy')", "`masks.npy`."),
        ("import pandas as pd\nprint(pd.read_csv('big.csv').shape)", "`big.csv`."),
        ("import cv2, os\ncv2.imread('a.png')\nprint(os.listdir('logs'))", "`logs`."),
        ("const fs = require('fs');\nfs.readFileSync('cat.png');", "`cat.png`."),
    ],
)
def test_a_file_of_unknown_content_is_still_asked_for(code, named):
    report = imported(code)
    assert [gap.rpartition(": ")[2] for gap in report.missing] == [named]
    assert report.gaps[0].question


def test_a_table_gets_the_columns_that_the_script_uses():
    config = imported(
        "import pandas as pd\nsettings = {'unit': 1}\n"
        "sales = pd.read_csv('sales.csv', parse_dates=['day'], dtype={'code': str})\n"
        "north = sales[sales['region'] == 'north']\n"
        "north['total'] = north.price * north['count'] * settings['unit']\n"
        "print(sales.groupby('shop')['price'].sum(), sales['note'].str.len(), sales.shape, sales.head())"
    ).case.config
    columns = {"day": "date", "code": "text", "region": ["north"], "shop": "integer", "note": "text"}
    assert config.stand_ins.tables == {"sales.csv": columns | {"price": "number", "count": "number"}}
    assert parse_config(dump_config(config)) == config


def test_a_download_with_no_stand_in_is_no_question():
    report = imported("import tensorflow_datasets as tfds\ntfds.load('mnist')")
    assert [gap.question for gap in report.gaps] == [None]
    assert all("version" in question for question in report.questions)


def test_a_model_waits_for_the_flag_and_only_the_named_one_is_fetched():
    report = imported(
        "from transformers import AutoModel\nAutoModel.from_pretrained('someone/small')\n"
        "AutoModel.from_pretrained('https://example.invalid/other')"
    )
    assert "`--fetch-model someone/small`" in report.missing[0]
    assert (report.case.config.stand_ins.models, report.case.may_fetch_models) == (["someone/small"], False)
    assert not TriageRequest(report, Overrides(), time.monotonic(), 1).is_runnable

    request = TriageRequest(report, Overrides(models=["trusted/small"]), time.monotonic(), 1)
    case = request.case()
    assert request.is_runnable
    assert (case.config.stand_ins.models, case.may_fetch_models) == (["trusted/small"], True)


@pytest.mark.parametrize("name", ["https://example.invalid/a", "../a", "a/b/c", "a/b@main"])
def test_a_model_is_only_a_name(name):
    with pytest.raises(InputError, match="is not a model's name"):
        Overrides(models=[name]).apply(imported("import os\nos.getpid()").case)

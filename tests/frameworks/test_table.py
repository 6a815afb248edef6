"""Finding a framework by a name or a package, and asking for one in a spec."""

import dataclasses

import pytest

from reprokit import frameworks
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.overrides import Overrides
from reprokit.trials.services import s3_variables


@pytest.mark.parametrize(
    ("name", "runtime", "package"),
    [
        ("TF", "python", "tensorflow"),
        ("tensorflow-cpu", "python", "tensorflow"),
        ("tensorflow", "node", "@tensorflow/tfjs-node"),
        ("tensorflow-io", "python", None),
    ],
)
def test_a_typed_name_means_the_package_that_the_case_has(name, runtime, package):
    framework = frameworks.called(name, runtime)
    assert (framework and framework.package_in(["lodash", "@tensorflow/tfjs-node", "tensorflow"])) == package


def test_only_a_leading_framework_names_an_environment():
    assert frameworks.headline({"torch": "2.1.0", "tensorflow-cpu": "2.8.4"}) == "TensorFlow 2.8.4"
    assert frameworks.headline({"torch": "2.1.0"}) is None


def test_each_own_option_is_a_key_and_a_flag():
    flags = {field.name for field in dataclasses.fields(Overrides)}
    assert set(frameworks.options()) <= flags & EnvironmentSpec.model_fields.keys()


def test_wheels_are_moved_or_left_out_wherever_the_spec_names_them():
    spec = EnvironmentSpec(tf="a.whl", requirements=["scipy", "b.whl"])
    assert spec.wheels == ["a.whl", "b.whl"]
    moved, dropped = spec.with_wheels("/w/{}".format), spec.with_wheels(lambda _: None)
    assert (moved.tf, moved.requirements) == ("/w/a.whl", ["scipy", "/w/b.whl"])
    assert (dropped.tf, dropped.requirements) == (None, ["scipy"])


@pytest.mark.parametrize(
    ("packages", "scheme"),
    [({"tensorflow": "2.5.3"}, ""), ({"tensorflow": "2.6.0"}, "http://"), ({}, "http://")],
)
def test_only_the_built_in_s3_client_gets_an_endpoint_with_no_scheme(packages, scheme):
    assert s3_variables(packages, 9000)["S3_ENDPOINT"] == f"{scheme}127.0.0.1:9000"

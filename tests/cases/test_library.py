"""The bundled cases are well formed. `scripts/cases.py` runs them."""

import ast

import pytest

from reprokit.cases.loading import bundled_cases, load_case
from reprokit.units import GIB


@pytest.mark.parametrize("name", sorted(bundled_cases()))
def test_a_bundled_case_can_be_checked_and_pasted(name):
    case = load_case(name)
    variants = case.config.variants
    assert variants[0].name == "reported"
    assert any(variant.role == "control" for variant in variants)
    assert all(variant.expect and variant.description for variant in variants)
    assert case.config.limits.memory <= 2 * GIB
    assert len(case.source.splitlines()) <= 40
    assert all(flag in case.source for variant in variants for flag in variant.args)
    if case.runtime == "python":
        ast.parse(case.source, feature_version=(3, 6))

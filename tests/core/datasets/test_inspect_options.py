from inspect import signature

import pytest

from splitproof.core import inspect
from splitproof.core.datasets.profile import ReadOptions


@pytest.mark.parametrize("name", ReadOptions.model_fields)
def test_each_reading_option_is_a_documented_keyword(name):
    parameter = signature(inspect).parameters[name]
    assert parameter.kind == parameter.KEYWORD_ONLY
    assert f"\n    {name}: " in inspect.__doc__

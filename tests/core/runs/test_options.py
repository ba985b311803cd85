"""The keyword options of `audit` and `check`."""

import pydoc
import re
from inspect import signature

import pytest
from engine import ROLES, traffic

from splitproof.core import InputError, audit, check
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.probes.check import SplitOptions
from splitproof.core.runs.audit import OtherOptions
from splitproof.core.runs.config import Config


@pytest.mark.parametrize(("function", "other"), [(audit, OtherOptions), (check, SplitOptions)])
def test_every_setting_is_a_typed_keyword_that_help_explains(function, other):
    names = signature(function).parameters.keys()
    settings = Config.model_fields.keys() | ReadOptions.model_fields.keys()
    assert settings <= names | other.__optional_keys__
    entries = re.findall(r"^ +\**([\w, ]+): ", function.__doc__, re.MULTILINE)
    assert names <= {name for entry in entries for name in entry.split(", ")}
    assert "label: str | None = None" in pydoc.plain(pydoc.render_doc(function))


def test_options_can_be_spelled_as_on_the_command_line(tmp_path):
    rows, read = traffic(6, 60), ReadOptions(**ROLES)
    run = audit(rows, tmp_path / "a", read=read, threshold={"ais": 0.5}, guard={"fdss": 1}, seed=2)
    assert (run.config.thresholds["ais"], run.config.guards.fdss, run.config.seed) == (0.5, 1, 2)
    given = check(rows, rows, tmp_path / "b", split="time", seed=2, **ROLES)
    assert (given.config.split, given.config.seed) == (None, 2)
    with pytest.raises(InputError, match="no setting named 'holdouts'"):
        audit(rows, tmp_path / "c", holdouts=["dos"])

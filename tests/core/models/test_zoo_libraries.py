import pytest

from splitproof.core import InputError
from splitproof.core.models import zoo


def test_a_machine_without_openmp_is_told_what_to_install(monkeypatch):
    def lacking(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(zoo, "import_module", lacking)
    with pytest.raises(InputError, match=r"LightGBM cannot be loaded \(libgomp.*install libgomp1"):
        zoo.load_libraries(zoo.MODELS["lightgbm"])

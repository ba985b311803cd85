import pytest
from hypothesis import given
from hypothesis import strategies as st

from splitproof.core.datasets.card import SourceFile
from splitproof.core.handover.aliases import alias_text, aliased


@pytest.mark.parametrize(
    "spellings",
    [
        ["dc:a6:32:0f:27:d5", "DC-A6-32-0F-27-D5", "dca6.320f.27d5", "dc_a6_32_0f_27_d5"],
        ["192.168.1.30", "192.168.001.030", "192_168_1_30"],
        ["fe80::1a", "FE80:0:0:0:0:0:0:1A"],
    ],
)
def test_an_address_has_one_alias_however_it_is_spelled(spellings):
    (alias,) = {alias_text(text) for text in spellings}
    assert alias.startswith(("mac-", "ip-"))
    assert alias_text(alias) == alias


@given(st.ip_addresses(), st.sampled_from(["{}", "Move {}.", "({}, x)", "host_{}.csv", "{}: 3"]))
def test_no_address_survives_in_a_sentence(address, sentence):
    assert alias_text(sentence.format(address)) == sentence.format(alias_text(str(address)))
    assert alias_text(str(address)).startswith("ip-")


def test_aliases_depend_on_a_private_key(tmp_path, monkeypatch):
    here = alias_text("10.0.0.1")
    assert here != alias_text("10.0.0.2")
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    assert alias_text("10.0.0.1") != here
    assert (tmp_path / "alias.key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "text",
    [
        "70/15/15 at 12:30:45 with version 1.2.3",
        "Mirai/Malware and Flow Bytes/s, train / test / all",
        "DDoS/DDoS-UDP_Flood/a.csv",
        "https://vega.github.io/schema/vega-lite/v6.json",
        "<b>x</b> and </i>y/z 0.001 999.1.1.1",
    ],
)
def test_other_text_is_left_alone(text):
    assert alias_text(text) == text


@pytest.mark.parametrize(
    "path", ["/home/ada/x.csv", "~/ada/x.csv", r"C:\Users\Ada King\x.csv", "file:///home/ada/x.csv"]
)
def test_a_path_keeps_only_its_last_name(path):
    assert alias_text(f"Read '{path}' now") == "Read 'x.csv' now"


def test_records_and_keys_are_cleaned():
    record = SourceFile(path="/data/lab/10.0.0.1.csv", sha256="ab", rows=3)
    alias = alias_text("10.0.0.1")
    assert aliased({"10.0.0.1": [record]}) == {
        alias: [SourceFile(path=f"{alias}.csv", sha256="ab", rows=3)]
    }
    assert aliased(record, keep_addresses=True).path == "10.0.0.1.csv"

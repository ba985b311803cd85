import re
import zipfile

import polars as pl
import pytest
from engine import ROLES, traffic
from hypothesis import given
from hypothesis import strategies as st

from splitproof.core import audit, bundle, export, probe, report, verify
from splitproof.core.datasets.card import SourceFile
from splitproof.core.datasets.loading import load_table
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.reports.aliases import PrivateNames, alias_text, aliased, device_alias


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


NAMES = PrivateNames(
    devices=frozenset(
        {"b827eb12ab19", "ip-192-168-7-12.internal", "Ada's Echo Dot", "camera", "Cam-1", "Cam-12"}
        | {"cam_1", "dc:a6:32:0f:27:d5", "10.0.0.1", "3232235777", "17", "test", "bar"}
    ),
    identifiers=frozenset({"nas.lab.example", "rows", "alice", "0.1234567", "-"}),
)


@pytest.mark.parametrize(
    "spellings",
    [
        ["b827eb12ab19", "B827EB12AB19"],
        ["ip-192-168-7-12.internal", "ip_192_168_7_12_internal", "ip-192-168-7-12"],
        ["Ada's Echo Dot", "ada_s_echo_dot"],
        ["camera", "Camera"],
        ["dc:a6:32:0f:27:d5", "dca6320f27d5"],
        ["10.0.0.1", "10-0-0-1"],
        ["3232235777"],
        ["nas.lab.example", "nas_lab_example"],
    ],
)
@pytest.mark.parametrize("sentence", ["{} alone sends 3.", "Only in {}.", "day_{}.csv"])
def test_a_known_name_has_one_alias_whatever_it_looks_like(spellings, sentence):
    (alias,) = {alias_text(text, NAMES) for text in spellings}
    assert re.fullmatch(r"(device|id|ip|mac)-[0-9a-f]{8}", alias)
    assert alias_text(alias, NAMES) == alias
    for text in spellings:
        assert alias_text(sentence.format(text), NAMES) == sentence.format(alias)


def test_similar_devices_keep_different_aliases():
    assert len({alias_text(name, NAMES) for name in ["Cam-1", "Cam-12", "cam_1"]}) == 3


@pytest.mark.parametrize(
    "text", ["17 test rows", "0.3232235777", "10, 0, 0, 1", "10 0 0 1", "0.1234567", "cameras - 17"]
)
def test_known_names_change_no_figure_and_no_ordinary_word(text):
    assert alias_text(text, NAMES) == text


def test_a_chart_keeps_its_syntax_and_loses_its_names():
    def chart(name):
        encoding = {"y": {"field": "rows", "sort": [name]}}
        return {"$schema": "v6", "mark": "bar", "encoding": encoding, "values": [{"rows": name}]}

    assert aliased(chart("bar"), NAMES) == chart(device_alias("bar"))
    assert aliased(chart("bar"), NAMES, keep_addresses=True) == chart("bar")


def test_the_private_names_are_the_devices_and_identifiers_of_the_data():
    rows = traffic(3, 9).with_columns(host=pl.Series(["nas", "dos", None] * 9), proto=pl.lit("tcp"))
    table = load_table(rows, ReadOptions(roles={"host": "identifier"}, **ROLES))
    names = PrivateNames.of(table)
    assert names.devices == {"d00", "d01", "d02"}
    assert names.identifiers - names.devices == {"nas"}


def test_reports_and_bundles_alias_devices_that_look_like_no_address(tmp_path):
    devices = ["b827eb12ab19", "ip-192-168-7-12.internal", "nursery"]
    (data := tmp_path / "data").mkdir()
    for seed, device in enumerate(devices):
        rows = traffic(1, 90, seed=seed).with_columns(device=pl.lit(device))
        rows.write_csv(data / f"{device}.csv")
    run = audit(data, tmp_path / "run", **ROLES)
    probe(run)
    with zipfile.ZipFile(bundle(run, tmp_path / "bundle.zip")) as archive:
        handed = [archive.read(name).decode() for name in archive.namelist()]
    handed.append(report(run, tmp_path / "report.html").read_text())
    handed += [file.read_text() for file in export(run, tmp_path / "paper", format="latex")]
    assert not re.search("b827eb12ab19|192-168-7-12|nursery", "".join(handed))
    assert device_alias("nursery") in "".join(handed)
    assert verify(tmp_path / "bundle.zip", source=data).intact
    with zipfile.ZipFile(bundle(run, tmp_path / "kept.zip", keep_addresses=True)) as archive:
        assert b"nursery" in archive.read("bundle.json")

import numpy as np
import polars as pl
import pytest

from splitproof.core import InputError
from splitproof.core.datasets.card import Column, DatasetCard
from splitproof.core.datasets.columns import read_part
from splitproof.core.datasets.loading import load_table
from splitproof.core.datasets.profile import Concept, list_profiles
from splitproof.core.transfer.concepts import ConceptMap
from splitproof.core.transfer.cross import captures_of

# One TCP flow of 1.5 s: 3 packets out with 300 bytes of payload, and 2 back with 1,000.
# Every packet has 20 bytes each of IP and TCP header, and 14 of Ethernet.
EXPECTED = {
    "duration": 1.5,
    "forward_packets": 3,
    "backward_packets": 2,
    "forward_bytes": 420,
    "backward_bytes": 1080,
    "packets": 5,
    "bytes": 1500,
    "packet_rate": 4 / 1.5,
    "byte_rate": 1000,
    "mean_packet_size": 300,
    "inter_arrival_time": 0.375,
}
TIMED = {"duration", "packet_rate", "byte_rate", "inter_arrival_time"}
NETFLOW = "FLOW_DURATION_MILLISECONDS,IN_PKTS,OUT_PKTS,IN_BYTES,OUT_BYTES"
CIC = (
    "Flow Duration,Total Fwd Packet,Total Bwd packets,Total Length of Fwd Packet,"
    "Total Length of Bwd Packet,Fwd Header Length,Bwd Header Length"
)
CIC_2017 = (
    "Flow Duration,Total Fwd Packets,Total Backward Packets,Total Length of Fwd Packets,"
    "Total Length of Bwd Packets,Fwd Header Length,Bwd Header Length"
)
CIC_2018 = (
    "Flow Duration,Tot Fwd Pkts,Tot Bwd Pkts,TotLen Fwd Pkts,TotLen Bwd Pkts,"
    "Fwd Header Len,Bwd Header Len"
)
IN_CIC = 1_500_000, 3, 2, 300, 1000, 60, 40
IN_ZEEK = 1.5, 3, 2, 300, 1000, 420, 1080
SPELLINGS = [
    (
        "ton-iot",
        "duration,src_pkts,dst_pkts,src_bytes,dst_bytes,src_ip_bytes,dst_ip_bytes",
        IN_ZEEK,
    ),
    (
        "iot-23",
        "duration,orig_pkts,resp_pkts,orig_bytes,resp_bytes,orig_ip_bytes,resp_ip_bytes",
        IN_ZEEK,
    ),
    ("netflow", NETFLOW, (1500, 3, 2, 420, 1080)),
    ("netflow", NETFLOW, (4_293_467, 3, 2, 420, 1080)),
    ("cicflowmeter", CIC, IN_CIC),
    ("cicflowmeter", CIC_2017, IN_CIC),
    ("cicflowmeter", CIC_2018, IN_CIC),
    ("diad-flows", CIC, IN_CIC),
    ("unsw-nb15", "dur,Spkts,Dpkts,sbytes,dbytes", (1.5, 3, 2, 420, 1080)),
    ("bot-iot", "dur,pkts,spkts,dpkts,sbytes,dbytes,srate,drate", (1.5, 5, 3, 2, 462, 1108, 1, 1)),
]


def card_of(profile, names, role="feature"):
    kinds = {name: "text" if name == "history" else "number" for name in names}
    return DatasetCard(
        name="sample",
        profile=profile,
        synthetic=True,
        columns=[Column(name=name, kind=kinds[name], role=role, reason="") for name in names],
        sources=(),
        classes=(),
        concepts=next((one.concepts for one in list_profiles() if one.name == profile), {}),
    )


def concepts_of(profile, rows):
    found = ConceptMap.of(card_of(profile, rows.columns))
    return found.values(rows, list(found.concepts))


def real_concepts(path, *columns):
    """A sample's map, its concepts, and some of its own columns."""
    table = load_table(path)
    found = ConceptMap.of(table.card)
    rows = pl.concat(read_part(part, sorted({*found.columns, *columns})) for part in table.parts)
    return found, found.values(rows, list(found.concepts)), rows


@pytest.mark.parametrize(("profile", "header", "cells"), SPELLINGS)
def test_one_flow_means_the_same_in_every_flow_format(profile, header, cells):
    row = pl.DataFrame([cells], dict.fromkeys(header.split(","), pl.Float64), orient="row")
    found = ConceptMap.of(card_of(profile, row.columns))
    assert found.values(row, list(found.concepts)).row(0, named=True) == pytest.approx(EXPECTED)
    proxies = {name for name, concept in found.concepts.items() if concept.fidelity == "proxy"}
    assert proxies == (TIMED if profile == "netflow" else set())


def test_a_layout_gets_only_the_concepts_that_its_columns_give():
    found = ConceptMap.of(card_of("bot-iot", ["srate", "drate", "mean"])).concepts
    assert {name: one.fidelity for name, one in found.items()} == {
        "packet_rate": "proxy",
        "inter_arrival_time": "proxy",
    }


def test_what_follows_from_a_proxy_is_a_proxy():
    own = {"bytes": Concept(formula="a", fidelity="proxy"), "packets": Concept(formula="b")}
    assert ConceptMap.of(card_of(None, "ab"), own).concepts["mean_packet_size"].fidelity == "proxy"


def test_a_formula_cannot_use_the_label_or_another_unit():
    with pytest.raises(InputError, match="needs a numeric column 'a'"):
        ConceptMap.of(card_of(None, "a", role="label"), {"bytes": Concept(formula="a")})
    with pytest.raises(InputError, match="is in 's', not 'ms'"):
        ConceptMap.of(card_of(None, "a"), {"duration": Concept(formula="a", unit="ms")})


@pytest.mark.parametrize(
    ("sample", "count", "captures"),
    [
        ("nf_ton_iot_v2", 11, {"ton-iot"}),
        ("iot23/zeek_raw", 11, {"iot-23"}),
        ("unsw_nb15", 11, {"unsw-nb15"}),
        ("bot_iot/full_35col", 11, {"bot-iot"}),
        ("cicids2017_improved/Botnet_736.csv", 11, set()),
        ("n_baiot/three_devices", 7, {"n-baiot"}),
        ("ciciot2023/per_attack_39col", 7, {"ciciot2023"}),
    ],
)
def test_real_samples_give_plausible_packet_sizes(real, sample, count, captures):
    table = load_table(real / sample)
    found = ConceptMap.of(table.card)
    values = found.values(read_part(table.parts[0], found.columns), list(found.concepts))
    assert values.width == count
    assert 28 <= values["mean_packet_size"].median() <= 1500
    assert values.min_horizontal().min() >= 0
    assert captures_of(table.card, None) == captures


@pytest.mark.parametrize("sample", ["nf_bot_iot_v2", "nf_ton_iot_v2"])
def test_netflows_duration_ticks_like_a_clock_and_is_a_proxy(real, sample):
    found, values, _ = real_concepts(real / sample)
    milliseconds = values["duration"].filter(values["duration"] > 0).to_numpy() * 1000
    off_tick = np.abs(milliseconds - 15.625 * np.round(milliseconds / 15.625))
    # By chance, 2 in 15.625 would lie this near a tick.
    assert (off_tick <= 1).mean() > 0.8 and milliseconds.max() < 3200
    assert {name for name, one in found.concepts.items() if one.fidelity == "proxy"} == TIMED
    assert found.concepts["byte_rate"].note == "Follows from a proxy: duration."


@pytest.mark.parametrize(
    ("history", "counted", "expected"),
    [
        ("C", (0, 0), (None, None, None)),
        ("Cd", (0, 2), (None, 2, None)),
        ("Dc", (2, 0), (2, None, None)),
        ("ShADCad", (4, 3), (4, 3, 7)),
        ("^d", (0, 2), (0, 2, 2)),
        ("S", (1, 0), (1, 0, 1)),
        (None, (1, 0), (1, 0, 1)),
    ],
)
def test_packets_that_zeek_did_not_count_are_missing(history, counted, expected):
    out, back = counted
    cells = {"orig_pkts": out, "resp_pkts": back, "orig_ip_bytes": 60 * out}
    cells |= {"resp_ip_bytes": 60 * back, "duration": float("nan")}
    values = concepts_of("iot-23", pl.DataFrame(cells).with_columns(history=pl.lit(history, str)))
    assert values["forward_packets", "backward_packets", "packets"].row(0) == expected
    sizes = tuple(count and 60 * count for count in expected)
    assert values["forward_bytes", "backward_bytes", "bytes"].row(0) == sizes


@pytest.mark.parametrize("header", [SPELLINGS[0][1], SPELLINGS[1][1]])
def test_a_zeek_flow_of_no_packets_has_no_concept_even_without_a_history(header):
    profile = "iot-23" if "orig_pkts" in header else "ton-iot"
    values = concepts_of(profile, pl.DataFrame(dict.fromkeys(header.split(","), 0.0)))
    assert values.row(0) == (None,) * len(EXPECTED)


def test_iot_23s_uncounted_flood_is_not_a_flood_of_empty_flows(real):
    _, values, rows = real_concepts(real / "iot23/csv_9_captures", "history")
    uncounted = rows["history"].is_in(["C", "CCC", "CCCC"]).fill_null(False)
    assert uncounted.sum() == 14_260
    assert all(column.is_null().equals(uncounted) for column in values)


@pytest.mark.parametrize("gap", [0.001, 1, 14.4, 39, 120])
def test_n_baiots_weight_gives_back_a_steady_gap(gap):
    weight = 1.0
    for _ in range(int(400 / gap)):
        weight = 1 + weight * 2 ** (-0.1 * gap)
    rows = pl.DataFrame({"HH_L0.1_weight": [weight, 1], "HH_L0.1_mean": [114.0, 114]})
    values = concepts_of("n-baiot", rows)["inter_arrival_time", "packet_rate", "byte_rate"]
    assert values.row(0) == pytest.approx((gap, 1 / gap, 100 / gap))
    assert values.row(1) == (0, 0, 0)


def test_n_baiots_gap_matches_the_doorbells_own_column(real):
    doorbell = real / "n_baiot/three_devices/Danmini_Doorbell"
    _, values, rows = real_concepts(doorbell, "HH_jit_L0.1_mean")
    steady = rows["HH_jit_L0.1_mean"].is_between(38, 40)
    assert steady.sum() > 50
    ours, theirs = values["inter_arrival_time"], rows["HH_jit_L0.1_mean"]
    assert ours.filter(steady).median() == pytest.approx(theirs.filter(steady).median(), abs=0.01)


def test_a_formula_cannot_search_the_label():
    own = {"bytes": Concept(formula="lacks(history, 'benign')")}
    with pytest.raises(InputError, match="needs a text column 'history': the dataset has none"):
        ConceptMap.of(card_of(None, ["history"], role="label"), own)

"""Each published layout opens with no option. Those with no sample are written out here."""

import polars as pl
import pytest
from input import put, read

from splitproof.core import InputError, audit, inspect
from splitproof.core.datasets.profile import list_profiles
from splitproof.core.datasets.taxonomy import class_name

PROFILES = {profile.name: profile for profile in list_profiles()}
CIC = "Header_Length,Protocol Type,Time_To_Live,Rate,TCP,IGMP,Tot sum,IAT"
CIC_OLD = "flow_duration,Header_Length,Duration,urg_count,Tot sum,Magnitue"
DIAD = (
    "stream,src_mac,dst_mac,device_mac,eth_src_oui,eth_dst_oui,handshake_version,"
    "payload_entropy,stream_1_count,src_ip_1_count,stream_jitter_1_sum"
)
N_BAIOT = "MI_dir_L5_weight,H_L5_weight,HH_jit_L5_mean,HpHp_L0.01_pcc"
NETFLOW = "IPV4_SRC_ADDR,L7_PROTO,IN_BYTES,OUT_PKTS,FLOW_DURATION_MILLISECONDS,Label,Attack"
ZEEK = "ts,uid,id.orig_h,id.resp_p,service,conn_state,orig_ip_bytes,tunnel_parents"


def table(names, *rows, header=True):
    """Rows of numbers, but for the cells given."""
    names = names.split(",") if isinstance(names, str) else list(names)
    cells = [[row.get(name, n + 1.5) for name in names] for n, row in enumerate(rows or [{}, {}])]
    return [names, *cells] if header else cells


def folder(root, files):
    for name, content in files.items():
        put(root / name, content)
    return root


@pytest.mark.parametrize(
    ("sample", "profile", "rows", "classes", "devices"),
    [
        ("ton_iot", "ton-iot", 211_043, 10, 51),
        ("nf_bot_iot_v2", "netflow", 250_000, 5, 12),
        ("nf_ton_iot_v2", "netflow", 10_000, 10, 48),
        ("cicids2017_improved", "cicflowmeter", 43_419, 16, 16),
        ("iot23/csv_9_captures", "iot-23", 46_662, 7, 9),
        ("iot23/zeek_raw", "iot-23", 3_661, 2, 2),
        ("n_baiot/three_devices", "n-baiot", 1_350, 3, 3),
        ("n_baiot/pooled_no_device.parquet", "n-baiot", 16_529, 2, None),
        ("n_baiot/ennio_doorbell_full", "n-baiot", 101_536, 1, 1),
        ("bot_iot/best10_19col", "bot-iot", 10_257, 4, 18),
        ("bot_iot/full_35col", "bot-iot", 1_109, 2, 13),
        ("ciciot2023/per_attack_39col", "ciciot2023", 9_077, 2, None),
        ("ciciot2023/altered_not_official", "ciciot2023", 4_050, 27, None),
        ("ciciomt2024", "ciciomt2024", 26_914, 4, None),
        ("unsw_nb15", "unsw-nb15", 3_400, 6, 20),
        ("cic_iot_diad_2024/from_notebook_output/packet_BenignTraffic_5rows.csv", "diad", 5, 1, 2),
        (
            "cic_iot_diad_2024/from_notebook_output/flow_SqlInjection_5rows.csv",
            "diad-flows",
            5,
            1,
            1,
        ),
    ],
)
def test_real_samples(real, sample, profile, rows, classes, devices):
    found = inspect(real / sample)
    assert (found.profile, found.rows, len(found.classes), found.devices) == (
        profile,
        rows,
        classes,
        devices,
    )
    assert (found.malformed_rows, found.problem) == (0, None)
    assert all(entry.resolved for entry in found.card.classes)
    assert not any(column.junk_cells for column in found.card.columns)
    assert found.rows_with_time == (rows if found.card.time else 0)


@pytest.mark.parametrize(
    "sample",
    [
        *("cicids2017_improved", "iot23/csv_9_captures", "n_baiot/pooled_no_device.parquet"),
        *("bot_iot/best10_19col", "bot_iot/full_35col", "ciciot2023/per_attack_39col"),
        *("ciciomt2024", "unsw_nb15"),
    ],
)
def test_real_samples_are_audited_with_no_option(real, tmp_path, sample):
    rows = audit(real / sample, tmp_path / "run").as_json()["rows"]
    assert rows.pop("input") == sum(rows.values()) == inspect(real / sample).rows
    assert min(rows["train"], rows["validation"], rows["test"]) > 0


@pytest.mark.parametrize("sample", ["iot23/zeek_raw", "n_baiot/ennio_doorbell_full"])
def test_real_samples_that_cannot_be_split_say_why(real, tmp_path, sample):
    with pytest.raises(InputError, match="three devices"):
        audit(real / sample, tmp_path / "run")


def test_real_label_copies_and_row_numbers_are_not_features(real):
    ton, bot = inspect(real / "ton_iot").roles, inspect(real / "nf_bot_iot_v2").roles
    assert [ton[name] for name in ("label", "is_ddos", "src_ip_bytes")] == [
        "label",
        "label",
        "feature",
    ]
    assert [bot[name] for name in ("Label", "__index_level_0__")] == ["label", "identifier"]


def test_real_values_equal_a_plain_read(real):
    path = real / "cicids2017_improved" / "DoS_Hulk_5000.csv"
    data = read(path)
    features = data.card.names("feature")
    assert data.values[features].equals(
        pl.read_csv(path, infer_schema=False)[features].cast(pl.Float64)
    )


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_no_spelling_names_two_classes(profile):
    owners = {}
    for name, known in profile.classes.items():
        assert class_name(name) == name
        for spelling in (name, *known.aliases):
            assert owners.setdefault(class_name(spelling).replace("_", ""), name) == name
    assert sum(known.benign for known in profile.classes.values()) == 1


def test_diad_has_the_papers_taxonomy():
    classes = PROFILES["diad"].classes.values()
    assert (len(classes), len({c.family for c in classes}), len({c.policy for c in classes})) == (
        28,
        8,
        5,
    )


def test_diad_packets(tmp_path):
    sent = {"src_mac": "Cam", "device_mac": "Cam", "eth_src_oui": "Netgear", "eth_dst_oui": "Other"}
    got = {"dst_mac": "Plug", "device_mac": "Plug", "eth_src_oui": "Other", "eth_dst_oui": "Tuya"}
    rows = table(
        DIAD,
        sent | {"handshake_version": -1},
        got | {"handshake_version": "0x0303"},
        {"device_mac": "not sure", "handshake_version": "none"},
    )
    names = [
        "BenignTraffic/BenignTraffic3.csv",
        "DDoS/DDoS-HTTP_Flood/DDoS-HTTP_Flood-.csv",
        "Web-Based/XSS/XSS.csv",
    ]
    data = read(folder(tmp_path, dict.fromkeys(names, rows)))
    assert data.classes == {"benign_traffic": 3, "ddos_http_flood": 3, "xss": 3}
    assert data.table.vendors == {"Cam": "Netgear", "Plug": "Tuya"}
    assert data.cells("handshake_version")[:3] == ["-1", "0x0303", None]
    assert (data.devices, data.card.default_holdouts) == ({"Cam", "Plug"}, ("xss",))
    assert (data.roles["src_ip_1_count"], data.roles["stream_1_count"]) == ("identifier", "feature")
    copy = read(data.values.with_columns(label=data.tags["class"]))
    assert copy.tags["class", "device"].equals(data.tags["class", "device"])


def test_diad_flows_and_a_download_with_both_releases(tmp_path):
    names = PROFILES["diad-flows"].layouts[0].columns
    row = {
        "Src IP": "10.0.0.1",
        "Timestamp": "03/10/2022 02:17:00 PM",
        "Label": "NeedManualLabel",
        "Flow Bytes/s": "Infinity",
    }
    files = {
        "flows/XSS.pcap_Flow.csv": table(names, row, row),
        "flows/DoS-TCP_Flood7.pcap_Flow.csv": table(names, row, header=False),
        "packets/XSS/XSS.csv": table(DIAD),
    }
    with pytest.raises(InputError, match=r"2 releases.*--profile diad-flows"):
        read(folder(tmp_path, files))
    data = read(tmp_path, profile="diad-flows")
    assert data.classes == {"xss": 2, "dos_tcp_flood": 1}
    assert set(data.tags["time"]) == {1_664_806_620}
    assert list(data.card.skipped) == ["packets/XSS/XSS.csv"]


def test_ciciot2023_in_three_layouts(tmp_path):
    merged = table(f"{CIC},Label", {"Label": "BENIGN"}, {"Label": "MIRAI-GREETH_FLOOD"})
    files = {
        "part-00000.csv": table(
            f"{CIC_OLD},label", {"label": "BenignTraffic"}, {"label": "Mirai-greeth_flood"}
        ),
        "CSV/Benign_Final/BenignTraffic1.pcap.csv": table(CIC, {}),
        "CSV/Mirai-greeth_flood/Mirai-greeth_flood12.pcap.csv": table(CIC, {}),
        "MERGED/Merged01.csv": [*merged, merged[1][:4]],
    }
    with pytest.raises(InputError, match=r"3 releases.*--layout merged"):
        read(folder(tmp_path, files))
    for layout in ("original", "per-attack", "merged"):
        data = read(tmp_path, layout=layout)
        assert data.classes == {"benign_traffic": 1, "mirai_greeth_flood": 1}
    assert data.malformed == {"MERGED/Merged01.csv": [4]}


def test_ciciomt2024(tmp_path):
    rows = table("Header_Length,Duration,IGMP,Tot sum,Magnitue")
    names = ["train/TCP_IP-DDoS-ICMP3_train.pcap.csv", "test/Benign_test.pcap.csv"]
    assert read(folder(tmp_path, dict.fromkeys(names, rows))).classes == {
        "ddos_icmp": 2,
        "benign": 2,
    }


@pytest.mark.parametrize(
    "names",
    [
        [
            "Ennio_Doorbell/benign_traffic.csv",
            "Ennio_Doorbell/gafgyt_attacks/udp.csv",
            "Ecobee_Thermostat/mirai_attacks/udp.csv",
        ],
        ["3.benign.csv", "3.gafgyt.udp.csv", "2.mirai.udp.csv"],
    ],
)
def test_n_baiot_from_uci_and_kaggle(tmp_path, names):
    beside = {
        "device_info.csv": "DeviceID,DeviceName\n2,Ecobee_Thermostat\n",
        "demonstrate_structure.csv": N_BAIOT,
    }
    data = read(folder(tmp_path, dict.fromkeys(names, table(N_BAIOT)) | beside))
    assert set(data.tags["device", "class"].rows()) == {
        ("Ennio_Doorbell", "benign"),
        ("Ennio_Doorbell", "gafgyt_udp"),
        ("Ecobee_Thermostat", "mirai_udp"),
    }
    assert list(data.card.skipped) == ["device_info.csv"]


def test_n_baiot_is_not_read_while_its_attacks_are_packed(tmp_path):
    folder(tmp_path, {"Cam/benign_traffic.csv": table(N_BAIOT), "Cam/mirai_attacks.rar": b"Rar!"})
    with pytest.raises(InputError, match=r"mirai_attacks.rar .* still packed"):
        read(tmp_path)
    put(tmp_path / "Cam/mirai_attacks/ack.csv", table(N_BAIOT))
    assert read(tmp_path).classes == {"benign": 2, "mirai_ack": 2}


def test_the_name_of_a_split_is_never_a_device(tmp_path):
    names = ["train/benign_traffic.csv", "test_set/mirai_attacks/ack.csv"]
    assert read(folder(tmp_path, dict.fromkeys(names, table(N_BAIOT)))).card.device is None


@pytest.mark.parametrize("layout", ["full", "5-percent", "best-10", "per-category"])
def test_bot_iot_in_four_layouts(opened, layout):
    known = next(one for one in PROFILES["bot-iot"].layouts if one.name == layout)
    names = known.columns or ["sport", "seq", *known.has, "attack", "subcategory "]
    base = {"saddr": "10.0.0.1", "proto": "tcp", "attack": 1}
    labels = [
        ("Theft", "Data_Exfiltration", "0x0303"),
        ("DoS", "TCP", -1),
        ("Normal", "Normal", ""),
    ]
    rows = [
        base | {"category": a, "subcategory": b, "subcategory ": b, "sport": port}
        for a, b, port in labels
    ]
    content = table(names, *rows, header=layout != "full")
    if layout == "per-category":
        content = "".join(
            ";".join(f'"{c}"' if isinstance(c, str) else str(c) for c in row) + "\n"
            for row in content
        )
    data = opened(content)
    assert (data.card.layout, data.devices) == (layout, {"10.0.0.1"})
    assert data.classes == {"theft_data_exfiltration": 1, "dos_tcp": 1, "normal": 1}
    assert not {"attack", "pkSeqID", "seq", "stime", "ltime", "sport"} & set(
        data.card.names("feature")
    )


def test_iot23_as_downloaded(tmp_path):
    head = "#separator \\x09\n#fields\t" + ZEEK.replace(",", "\t")
    row = "1.5\tC1\t10.0.0.1\t80\t-\tS0\t60\t(empty)"
    labelled = (
        f"{head}   label   detailed-label\n{row}   Malicious   C&C-HeartBeat\n"
        f"{row}   benign   -\n#close\tx\n"
    )
    files = {f"CTU-IoT-Malware-Capture-{n}-1/bro/conn.log.labeled": labelled for n in (1, 3)}
    data = read(
        folder(tmp_path, files | {"CTU-IoT-Malware-Capture-1-1/bro/conn.log": f"{head}\n{row}\n"})
    )
    assert data.classes == {"c_and_c_heartbeat": 2, "benign": 2}
    assert data.devices == {"CTU-IoT-Malware-Capture-1-1", "CTU-IoT-Malware-Capture-3-1"}
    assert data.values["tunnel_parents"].count() == 0


@pytest.mark.parametrize(
    ("layout", "more"),
    [
        ("v1", ""),
        ("v2", ",MIN_TTL"),
        ("v3", ",MIN_TTL,SRC_TO_DST_IAT_AVG,FLOW_START_MILLISECONDS,FLOW_END_MILLISECONDS"),
    ],
)
def test_netflow_versions(opened, layout, more):
    row = {"Attack": "DDOS attack-HOIC", "FLOW_START_MILLISECONDS": 1_500_000_000_250}
    data = opened(table(NETFLOW + more, row))
    assert (data.card.layout, data.classes, data.roles["Label"]) == (
        layout,
        {"ddos_hoic": 1},
        "label",
    )
    assert data.tags["time"][0] == (1_500_000_000.25 if layout == "v3" else None)
    assert "FLOW_END_MILLISECONDS" not in data.card.names("feature")


def test_cicids2017_originals(opened):
    header = (
        b"Flow ID, Source IP, Timestamp, Flow Duration, Total Fwd Packets, Flow IAT Mean,"
        b" Fwd Header Length, Fwd Header Length,Init_Win_bytes_forward, Label\r\n"
    )
    row = b"x,10.0.0.1,6/7/2017 %s,1,2,Infinity,3,4,5,%s\r\n"
    data = opened(
        header
        + row % (b"9:15", b"Web Attack \x96 Sql Injection")
        + row % (b"2:30", b"BENIGN")
        + b",,,,,,,,,\r\n"
    )
    assert data.classes == {"web_attack_sql_injection": 1, "benign": 1}
    assert data.tags["time"].diff()[1] == 5.25 * 3600
    assert data.values["Fwd Header Length", "Fwd Header Length.1"].row(0) == (3, 4)


def test_cse_cic_ids2018_where_one_day_has_addresses(tmp_path):
    names = "Dst Port,Flow Duration,Tot Fwd Pkts,Flow IAT Mean,Init Fwd Win Byts,Label"
    day = table(names, {"Label": "Infilteration"}, {"Label": "Benign"})
    files = {
        "a.csv": day + day,
        "b.csv": table(f"Flow ID,Src IP,{names}", {"Label": "Bot", "Src IP": "10.0.0.1"}),
    }
    data = read(folder(tmp_path, files))
    assert data.classes == {"infiltration": 2, "benign": 2, "botnet": 1}
    assert (data.card.device, data.roles["Src IP"]) == (None, "identifier")


def test_unsw_nb15_beside_its_ground_truth(tmp_path):
    names = PROFILES["unsw-nb15"].layouts[0].columns
    rows = [
        {"srcip": "10.0.0.1", "attack_cat": one, "Label": 1}
        for one in ("", " Fuzzers ", "Backdoors")
    ]
    files = {
        "UNSW-NB15_1.csv": table(names, *rows, header=False),
        "GT.csv": "Start time,Attack category\n1,DoS\n",
    }
    assert read(folder(tmp_path, files)).classes == {"normal": 1, "fuzzers": 1, "backdoor": 1}

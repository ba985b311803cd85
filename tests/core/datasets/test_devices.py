from input import put


def sent_by(*devices):
    return [["device", "n", "label"], *([device, 1, "a"] for device in devices)]


def test_spellings_of_one_device_meet(opened):
    macs = ["DC:A6:32:00:00:01", "dc-a6-32-00-00-01", " dca6.3200.0001 "]
    data = opened(
        sent_by(
            *macs, "192.168.001.010", "192.168.1.10", "Door  Cam", "door cam", "7", "7.0", "007"
        )
    )
    assert data.tags["device"].n_unique() == 5
    assert {"dc:a6:32:00:00:01", "192.168.1.10", "7", "007"} < data.devices


def test_unknown_devices_are_null(opened):
    assert opened(sent_by("cam", "", "Unknown", "-")).tags["device"].to_list() == [
        "cam",
        None,
        None,
        None,
    ]


def test_vendors_come_from_the_registry_with_one_spelling(opened):
    # Raspberry Pi registered the first two prefixes under different names; the third is local.
    vendors = opened(
        sent_by("dc:a6:32:00:00:01", "b8:27:eb:00:00:01", "de:a6:32:00:00:01", "cam")
    ).table.vendors
    assert set(vendors) == {"dc:a6:32:00:00:01", "b8:27:eb:00:00:01"}
    assert [name[:12] for name in set(vendors.values())] == ["Raspberry Pi"]


def test_the_users_vendor_list_wins_and_its_edits_are_seen(opened, tmp_path):
    rows = sent_by("dc:a6:32:00:00:01")
    for vendor in ("Acme, Inc.", "Other"):
        oui = put(
            tmp_path / "oui.csv", [["Registry", "Assignment", "Name"], ["MA-L", "DCA632", vendor]]
        )
        assert opened(rows, oui=oui).table.vendors == {"dc:a6:32:00:00:01": vendor}

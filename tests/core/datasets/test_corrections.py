import tomllib

import pytest
import tomli_w
from input import HEADER, flows, put, read

from splitproof.core import InputError, inspect
from splitproof.core.datasets.corrections import corrected_options, save_profile
from splitproof.core.datasets.profile import list_profiles


@pytest.fixture(autouse=True)
def own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))


@pytest.fixture
def path(tmp_path):
    return put(tmp_path / "data.csv", [["timestamp", "who", *HEADER[2:]], *flows()])


def reread(path, card, **corrections):
    return read(path, **corrected_options(card, **corrections).model_dump())


def test_a_saved_profile_is_recognised_and_travels_with_the_card(path, tmp_path, monkeypatch):
    first = read(path)
    roles = first.roles | {"who": "device", "size": "ignored", "timestamp": "ignored"}
    fixed = reread(path, first.card, roles=roles, families={"port_scan": "Recon"}, benign="dos")
    assert (fixed.roles, len(fixed.devices), fixed.card.time) == (roles, 6, None)
    assert [(c.family, c.benign) for c in fixed.card.classes] == [
        ("benign", False),
        ("dos", True),
        ("Recon", False),
    ]
    save_profile("lab", fixed.card)
    again = read(path)
    assert list_profiles()[0].name == again.card.profile == "lab"
    assert (again.roles, again.card.classes) == (roles, fixed.card.classes)
    assert again.tags.equals(fixed.tags)

    stored = tomli_w.dumps(again.card.options.model_dump(exclude_defaults=True))
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "another machine"))
    assert read(path).card.profile is None
    assert read(path, **tomllib.loads(stored)).card == again.card


def test_a_card_read_without_a_profile_ignores_later_profiles(path):
    first = read(path)
    save_profile("lab", reread(path, first.card, roles={"size": "ignored"}).card)
    assert read(path, **first.card.options.model_dump()).card == first.card


def test_a_label_can_be_given_and_moved(tmp_path):
    path = put(tmp_path / "data.csv", [[*HEADER[:-1], "verdict"], *flows()])
    card = inspect(path).card
    with pytest.raises(InputError, match="label column"):
        save_profile("lab", card)
    given = reread(path, card, roles={"verdict": "label"})
    assert set(given.classes) == {"benign", "dos", "port_scan"}
    assert reread(path, given.card, roles={"proto": "label"}).card.label == "verdict"
    moved = reread(path, given.card, roles={"proto": "label", "verdict": "ignored"})
    assert set(moved.classes) == {"tcp", "udp"}


def test_corrections_to_a_shipped_profile_keep_the_rest_of_it(tmp_path):
    header = "saddr,N_IN_Conn_P_SrcIP,state_number,srate,category,subcategory\n"
    path = put(tmp_path / "data.csv", header + "10.0.0.1,1,2,3,DoS,TCP\n")
    first = read(path)
    save_profile("mine", reread(path, first.card, roles=first.roles | {"srate": "ignored"}).card)
    later = read(put(tmp_path / "later.csv", header + "10.0.0.1,1,2,3,Theft,Keylogging\n"))
    assert (later.card.profile, later.roles["srate"]) == ("mine", "ignored")
    assert [(entry.name, entry.family) for entry in later.card.classes] == [
        ("theft_keylogging", "Theft")
    ]


@pytest.mark.parametrize(
    ("name", "message"), [("../x", "cannot name"), ("diad", "belongs to"), ("lab", "already have")]
)
def test_a_profile_never_replaces_another(path, name, message):
    card = read(path).card
    save_profile("lab", card)
    with pytest.raises(InputError, match=message):
        save_profile(name, card)


def test_a_profile_written_by_hand(path, tmp_path):
    text = """
        label = "label"
        device = "who"
        captures = "lab"
        identifiers = ["si*"]
        missing = ["udp"]
        concepts.bytes = { formula = "size", unit = "B" }
        classes.quiet = { family = "Benign", benign = true, aliases = ["benign"] }
    """
    data = read(path, profile=put(tmp_path / "lab.toml", text))
    assert [entry.name for entry in data.card.classes if entry.resolved] == ["quiet"]
    assert (data.card.captures, data.card.concepts["bytes"].formula) == ("lab", "size")
    assert (data.roles["size"], set(data.cells("proto"))) == ("identifier", {"tcp", None})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label = ", "cannot be used"),
        ("lable = 'x'", "no setting named 'lable'"),
        ("path_noise = '('", "regular expression"),
    ],
)
def test_a_faulty_profile_is_named(path, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(path, profile=put(tmp_path / "lab.toml", text))

"""A file as people save it reads as the clean one does."""

import csv
import gzip
import io
import unicodedata
import zipfile

import polars as pl
import pytest
import xlsxwriter
from engine import assignments
from input import HEADER, as_text, flows, put, read

from splitproof.core import InputError, audit

ROWS = flows()
TABLE = [HEADER, *ROWS]
CLEAN = as_text(TABLE)


def changed(column, change):
    place = HEADER.index(column)
    return [HEADER, *([*row[:place], change(row[place]), *row[place + 1 :]] for row in ROWS)]


def european(number):
    return f"{float(number):,}".translate(str.maketrans(",.", ".,"))


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_numbers": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return content.getvalue()


def parquet(**options):
    content = io.BytesIO()
    pl.read_csv(CLEAN.encode(), **options).write_parquet(content)
    return content.getvalue()


FORMS = {
    "semicolons.csv": as_text(TABLE, ";"),
    "tabs.tsv": as_text(TABLE, "\t"),
    "bars.txt": as_text(TABLE, "|"),
    "decimal commas.csv": as_text(changed("rate", lambda cell: cell.replace(".", ",")), ";"),
    "quoted decimal commas.csv": as_text(changed("rate", lambda cell: cell.replace(".", ","))),
    "thousands points.csv": as_text(changed("rate", european), ";"),
    "thousands commas.csv": as_text(changed("rate", lambda cell: f"{float(cell):,}")),
    "utf-8 mark.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.txt": as_text(TABLE, "\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 unmarked.csv": CLEAN.encode("utf-16-be"),
    "windows.CSV": as_text(TABLE, lineterminator="\r\n").encode("cp1252"),
    "old mac.csv": as_text(TABLE, lineterminator="\r"),
    "separate accents.csv": unicodedata.normalize("NFD", CLEAN),
    "all quoted.csv": as_text(TABLE, quoting=csv.QUOTE_ALL),
    "padded [1].csv": CLEAN.replace(",", " , "),
    "title.csv": "Lab capture, 3rd floor\n\n" + CLEAN,
    "padded title.csv": "Lab capture,,,,,\n,,,,,\nContext,,Traffic,,,\n" + CLEAN,
    "excel hint.csv": "sep=;\n" + as_text(TABLE, ";"),
    "blank rows.csv": as_text(TABLE[:9]) + "\n   \n,,,,,\n" + as_text(TABLE[9:]) + "\n\n",
    "repeated header.csv": as_text(TABLE[:40]) + "\ufeff" + as_text([HEADER, *TABLE[40:]]),
    "no last line end.csv": CLEAN.rstrip(),
    "trailing separator.csv": CLEAN.replace("\n", ",\n"),
    "upper labels.csv": as_text(changed("label", str.upper)),
    "day first.csv": as_text(changed("timestamp", lambda t: f"{t[8:10]}/01/2024{t[10:]}")),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped({"in/data.csv": CLEAN, "__MACOSX/._data.csv": "x", "README.txt": "a, b"}),
    "book.xlsx": workbook(about=[["Lab capture"]], data=[["Title"], [], *TABLE]),
    "typed.parquet": parquet(try_parse_dates=True),
    "strings.parquet": parquet(infer_schema=False),
    "parquet.zip": zipped({"data.parquet": parquet()}),
}


def outcome(run):
    return assignments(run).drop("source_file").rows(), run.verdict


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    path = put(folder / "clean.csv", CLEAN)
    return read(path), outcome(audit(path, folder / "run"))


def test_the_clean_file_reads_as_it_was_written(clean):
    data = clean[0]
    assert data.cells("rate") == [float(row[2]) for row in ROWS]
    assert data.tags["device"].to_list() == [row[1] for row in ROWS]
    assert data.tags["class"].to_list() == [row[5].lower().replace(" ", "_") for row in ROWS]
    assert data.tags["time"][0] == 1_704_880_800


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_rows_assignment_and_verdict(name, clean, tmp_path):
    expected, expected_outcome = clean
    path = put(tmp_path / name, FORMS[name])
    data = read(path)
    features = data.card.names("feature")
    assert features == ["rate", "size", "proto"]
    assert data.values[features].equals(expected.values[features])
    assert data.tags.drop("source_file").equals(expected.tags.drop("source_file"))
    assert not data.malformed
    assert outcome(audit(path, tmp_path / "run")) == expected_outcome


def test_one_folder_can_mix_forms_and_the_case_and_order_of_names(tmp_path):
    put(tmp_path / "a.csv", CLEAN)
    put(tmp_path / "b.csv", FORMS["decimal commas.csv"].encode("cp1252"))
    put(tmp_path / "c.csv", [row[::-1] for row in [[name.upper() for name in HEADER], *ROWS[:60]]])
    data = read(tmp_path)
    assert data.cells("rate") == [float(row[2]) for row in ROWS * 2 + ROWS[:60]]
    assert len(data.devices) == 6


@pytest.mark.parametrize(
    ("content", "advice", "options", "column", "expected"),
    [
        ("n;label\n1,234;a\n2,500;b\n", "--decimal", {"decimal": ","}, "n", [1.234, 2.5]),
        ("n;label\n1,234;a\n2,500;b\n", "--decimal", {"decimal": "."}, "n", [1234, 2500]),
        ("n;m;label\n1,5;2.5;a\n1.234;1;b\n", "--decimal", {"decimal": ","}, "n", [1.5, 1234]),
        ("a|b;label\n1|2;x\n", "--separator", {"separator": ";"}, "a|b", ["1|2"]),
        (
            "n,label\n1,атака\n".encode("cp1251"),
            "--encoding",
            {"encoding": "cp1251"},
            "label",
            ["атака"],
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    opened, content, advice, options, column, expected
):
    with pytest.raises(InputError, match=advice):
        opened(content)
    assert opened(content, **options).cells(column) == expected


def test_a_workbook_with_two_tables_asks_for_the_sheet(opened):
    book = workbook(first=TABLE, second=[["n", "label"], ["0.12345678901234", "a"]])
    with pytest.raises(InputError, match=r"first, second.*--sheet"):
        opened(book, "book.xlsx")
    assert opened(book, "book.xlsx", sheet="second").cells("n") == [0.12345678901234]
    with pytest.raises(InputError, match="did you mean 'second'"):
        opened(book, "book.xlsx", sheet="secnd")


def test_an_archive_beside_its_unpacked_files_is_not_read_twice(tmp_path):
    put(tmp_path / "flows.zip", zipped({"a.csv": CLEAN}))
    put(tmp_path / "flows" / "a.csv", CLEAN)
    put(tmp_path / "flows" / "a.csv.gz", gzip.compress(CLEAN.encode()))
    data = read(tmp_path)
    assert data.tags.height == len(ROWS)
    assert set(data.card.skipped) == {"flows.zip/a.csv", "flows/a.csv.gz"}


def test_one_table_in_two_formats_is_refused(tmp_path):
    put(tmp_path / "a.csv", CLEAN)
    put(tmp_path / "a.parquet", parquet())
    with pytest.raises(InputError, match="saved twice"):
        read(tmp_path)


@pytest.mark.parametrize("member", ["../a.csv", "/tmp/a.csv", "x/../../a.csv", "C:\\a.csv"])
def test_members_that_point_outside_the_archive_are_refused(opened, member):
    with pytest.raises(InputError, match="points outside"):
        opened(zipped({member: CLEAN}), "data.zip")


@pytest.mark.parametrize("name", ["packed.csv.gz", "packed.zip", "book.xlsx", "typed.parquet"])
def test_a_cut_off_download_is_named(opened, name):
    with pytest.raises(InputError, match=name):
        opened(FORMS[name][:-40], name)

from dashboard import open_tab, press, settle, text_of, visit
from engine import traffic
from playwright.sync_api import expect

from splitproof.core.datasets.profile import read_profile

ROW_HEIGHT = 35


def type_path(page, path):
    box = page.get_by_role("combobox", name="Dataset")
    box.fill(str(path))
    box.press("Enter")


def edit_cell(page, table, row, across, text):
    """Tables are drawn on a canvas, so a cell is found by its place."""
    canvas = page.get_by_test_id("stDataFrame").nth(table)
    canvas.scroll_into_view_if_needed()
    place = {"x": canvas.bounding_box()["width"] * across, "y": ROW_HEIGHT * (row + 1.5)}
    canvas.dblclick(position=place, delay=50)
    editor = page.locator("#portal input, #portal textarea").first
    editor.fill(text)
    editor.press("Enter")
    settle(page)


def test_an_upload_without_a_label_is_corrected_and_saved_as_a_profile(server, page, tmp_path):
    traffic(6, 60).select(zzz="label", device="device", size="size").write_csv(tmp_path / "lab.csv")
    visit(page, server.url("datasets"))
    page.get_by_text("Upload", exact=True).click()
    page.locator("input[type=file]").set_input_files(tmp_path / "lab.csv")
    page.get_by_role("button", name="Open the dataset").click()
    expect(page.get_by_text("Correct the columns' roles")).to_be_visible()
    settle(page)
    edit_cell(page, 0, row=0, across=0.25, text="label")
    page.get_by_role("button", name="Read it this way").click()
    expect(page.get_by_text("label: zzz")).to_be_visible()

    settle(page)
    open_tab(page, "Columns and labels")
    edit_cell(page, 1, row=1, across=0.5, text="Floods")
    page.get_by_role("textbox", name="Save as a profile").fill("my-lab")
    page.keyboard.press("Enter")
    settle(page)
    before = page.url
    page.get_by_role("button", name="Read it this way").click()
    page.wait_for_url(lambda url: url != before and "job=" not in url)
    profile = read_profile(server.home / "profiles/my-lab.toml")
    assert (profile.label, profile.classes["dos"].family) == (("zzz",), "Floods")


def test_paths_and_links_out_of_the_data_folders_are_refused(server, page, tmp_path):
    traffic(6, 60).write_csv(outside := tmp_path / "outside.csv")
    (server.folder / "link.csv").symlink_to(outside)
    (server.folder / "nested").mkdir()
    (server.folder / "nested/link.csv").symlink_to(outside)
    visit(page, server.url("datasets"))
    for path in outside, "link.csv", f"../{tmp_path.name}/outside.csv":
        type_path(page, path)
        settle(page)
        assert f"{str(path).lstrip('.')} is outside the data folders" in text_of(page)
        expect(page.get_by_role("button", name="Open the dataset")).to_have_count(0)

    type_path(page, "nested")  # Only the job finds the link inside.
    settle(page)
    press(page, "Open the dataset")
    expect(page.get_by_test_id("stAlert")).to_contain_text("leaves the data folders")

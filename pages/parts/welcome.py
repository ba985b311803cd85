"""The first screen, and the synthetic demos."""

import streamlit as st

from splitproof.cache.datasets import demo_folder
from splitproof.cache.jobs import Command
from splitproof.pages.parts import show
from splitproof.pages.parts.sealing import seal, sealing
from splitproof.pages.parts.stages import STAGES


def writing_demo(name: str) -> list[Command]:
    """The command that writes a synthetic corpus, unless it is there already."""
    return [] if (demo_folder() / name).exists() else [["demo", demo_folder(), "--only", name]]


def welcome() -> None:
    st.space("small")
    st.title("Can this intrusion-detection result be trusted?", anchor=False)
    st.markdown(
        "A detector can score 99% by recognising devices and repeated rows instead of attacks. "
        "Splitproof splits a dataset so that it cannot, judges the split gate by gate, and seals "
        "the evidence for a reviewer to verify.",
        width=720,
    )
    demo, own, given = st.columns(3, border=True)
    audit: Command = ["audit", demo_folder() / "diad"]
    with demo:
        _card("science", "See it work", "Audit a synthetic corpus with planted leaks. No download.")
        if st.button("Run the synthetic demo", type="primary", width="stretch"):
            seal("Auditing the synthetic demo", "demo", audit, writing_demo("diad"))
    with own:
        _card(
            "database", "Audit your data", "Point at a dataset as you downloaded it, or upload one."
        )
        _to_datasets("Open a dataset", "Folder or file")
    with given:
        _card(
            "rule", "Review a paper", "Judge someone's train and test files, exactly as they are."
        )
        _to_datasets("Check a split", "Check a split")
    show.command(*writing_demo("diad"), sealing("demo", audit))
    show.section("What an audit does", "Each stage is measured, and each measure has a gate.")
    for start in range(0, len(STAGES), 3):
        for number, column in enumerate(st.columns(3), start):
            title, purpose = STAGES[number].title, STAGES[number].purpose
            column.markdown(f":primary[**{number + 1}**]&ensp;**{title}**  \n:gray[{purpose}]")


def _card(icon: str, title: str, text: str) -> None:
    st.subheader(title, anchor=False, icon=f":material/{icon}:")
    st.caption(text)


def _to_datasets(label: str, source: str) -> None:
    if st.button(label, width="stretch"):
        st.session_state["first source"] = source
        st.switch_page(show.page_file("datasets"))

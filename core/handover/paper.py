"""The files for a paper, each by its relative path."""

from collections.abc import Collection, Iterator

from splitproof.core.common.sheets import csv_text
from splitproof.core.handover import latex
from splitproof.core.handover.document import Document
from splitproof.core.handover.figures import as_png, as_svg

PAPER_FORMATS = ("methods", "latex", "svg", "png")


def paper_files(document: Document, formats: Collection[str]) -> Iterator[tuple[str, bytes]]:
    if "methods" in formats:
        yield "methods.txt", f"{document.methods}\n".encode()
    if "latex" in formats:
        yield "latex/all.tex", latex.article_source(document).encode()
        yield "latex/methods.tex", f"{latex.escape(document.methods)}\n".encode()
        for table in document.tables():
            source = latex.table_source(table, document.small_print(table.caption))
            yield f"latex/{table.name}.tex", source.encode()
    if "svg" in formats or "png" in formats:
        for figure in document.figures():
            svg = as_svg(figure, document.small_print())
            if "svg" in formats:
                yield f"figures/{figure.name}.svg", svg.encode()
            if "png" in formats:
                yield f"figures/{figure.name}.png", as_png(svg)
        captions = [
            {"figure": f.name, "caption": " ".join([f.caption, *document.small_print(f.caption)])}
            for f in document.figures()
        ]
        yield "figures/captions.csv", csv_text(captions, ["figure", "caption"]).encode()

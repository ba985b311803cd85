"""LaTeX tables and figure files for a paper."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Iterator

from splitproof.core.common.sheets import csv_text
from splitproof.core.reports.document import Document, Figure, Table, as_png, as_svg

_SPELLED = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # A row break reads a following [ or * as its argument, and ` and - form ligatures.
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{MINUS SIGN}": "$-$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "·": r"$\cdot$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327\u030a", "`'^~\"vcr", strict=True))
LINES_PER_FLOAT, FLOATS_IN_A_ROW = 50, 12
LONGEST_UNBROKEN = 32
LINE_CHARACTERS, WIDE_LINE_CHARACTERS = 110, 140
"""What a line holds with 2 cm margins: in the usual type, and in that of a wide table."""
SHORTEST_HEADING_LINE = 9
# With graphicx a float shrinks to the line, whatever the page. Without it, it still compiles.
_SHRINK = (
    r"\providecommand{\resizebox}[3]{#3}"
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
)
# A float first sets its caption on one line, and TeX stops at a line of 16,384 pt.
LONGEST_FLOAT_CAPTION = 2000
PAPER_FORMATS = ("methods", "latex", "tables", "svg", "png")


def paper_files(document: Document, formats: Collection[str]) -> Iterator[tuple[str, bytes]]:
    if "methods" in formats:
        yield "methods.txt", f"{document.methods}\n".encode()
    if "latex" in formats:
        yield "latex/all.tex", article_source(document).encode()
        yield "latex/methods.tex", f"{_paragraphs(document.methods)}\n".encode()
        for table in document.tables():
            source = table_source(table, document.caveats_beyond_caption(table))
            yield f"latex/{table.name}.tex", source.encode()
    if "tables" in formats:
        for table in document.tables():
            yield f"tables/{table.name}.csv", csv_text(table.csv_rows()).encode()
        yield "tables/captions.csv", _captions_csv(document, "table", document.tables())
    if "svg" in formats or "png" in formats:
        for figure in document.figures():
            svg = as_svg(figure, document.small_print(figure))
            if "svg" in formats:
                yield f"figures/{figure.name}.svg", svg.encode()
            if "png" in formats:
                yield f"figures/{figure.name}.png", as_png(svg)
        yield "figures/captions.csv", _captions_csv(document, "figure", document.figures())


def article_source(document: Document) -> str:
    """The methods paragraph and every table, as one document that compiles alone."""
    tables = []
    for number, table in enumerate(document.tables(), 1):
        source = table_source(table, document.caveats_beyond_caption(table))
        # A longtable does not float, and would overtake the floats before it.
        is_break = number % FLOATS_IN_A_ROW == 0 or "\\begin{longtable}" in source
        tables.append("\\clearpage\n" * is_break + source)
    return "\n".join(
        [
            "\\documentclass{article}",
            "\\usepackage[margin=2cm]{geometry}",
            "\\usepackage{booktabs,graphicx,longtable}",
            "\\setlength{\\emergencystretch}{3em}",
            "\\begin{document}",
            f"\\section*{{{escape(document.title)}}}",
            _paragraphs(document.methods),
            "",
            *tables,
            "\\end{document}",
            "",
        ]
    )


def table_source(table: Table, caveats: Iterable[str] = ()) -> str:
    """A float, or a longtable where one page is too short. The caveats end its caption."""
    caption = escape(" ".join([table.caption, *caveats]))
    label = f"\\caption{{{caption}}}\\label{{tab:splitproof-{table.name}}}"
    lengths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
    is_wide = sum(min(length, LONGEST_UNBROKEN) + 3 for length in lengths) > LINE_CHARACTERS
    headings = _broken_headings(table) if is_wide else [[heading] for heading in table.columns]
    columns = _column_types(table, headings, WIDE_LINE_CHARACTERS if is_wide else LINE_CHARACTERS)
    layout = "".join(columns)
    size = "\\scriptsize\\setlength{\\tabcolsep}{4pt}" if is_wide else "\\footnotesize"
    head = ["\\toprule", _row(map(_heading, headings, columns, strict=True)), "\\midrule"]
    body = [*(_row(map(_cell, row, columns, strict=True)) for row in table.rows), "\\bottomrule"]
    height = len(table.rows) * (2 if "p" in layout else 1) + len(caption) // 100
    if height > LINES_PER_FLOAT or len(caption) > LONGEST_FLOAT_CAPTION:
        begin = f"\\begin{{longtable}}{{{layout}}}"
        lines = [f"{{{size}", begin, f"{label} \\\\", *head, "\\endfirsthead", *head]
        lines += ["\\endhead", *body, "\\end{longtable}}"]
    else:
        lines = ["\\begin{table}[!htbp]", f"\\centering{size}", label, "\\smallskip", _SHRINK]
        lines += [
            f"\\begin{{tabular}}{{{layout}}}",
            *head,
            *body,
            "\\end{tabular}}",
            "\\end{table}",
        ]
    return "\n".join(["% Needs \\usepackage{booktabs,graphicx,longtable}", *lines, ""])


def escape(text: str) -> str:
    r"""Text as LaTeX that prints it. Characters that pdflatex lacks print as their code point.

    >>> print(escape("a_b% é 猫"))
    a\_b\% \'{e} {[}U+732B{]}
    """
    spelled = "".join(map(_spell, " ".join(unicodedata.normalize("NFC", text).split())))
    return re.sub("\0(?=\0)", "-{}", spelled).replace("\0", "-")


def _spell(character: str) -> str:
    if character in _SPELLED:
        return _SPELLED[character]
    if character.isascii() and character.isprintable():
        return "\0" if character == "-" else character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + " \\\\"


def _cell(text: str, column: str) -> str:
    """In a column that wraps, a long name may break at its underscores."""
    source = escape(re.sub(r"-(?=\d)", "\N{MINUS SIGN}", text) if column == "r" else text)
    return source.replace("\\_", "\\_\\allowbreak{}") if column.startswith("p") else source


def _heading(lines: list[str], column: str) -> str:
    if len(lines) == 1:
        return escape(lines[0])
    stacked, side = "\\\\".join(map(escape, lines)), "r" if column == "r" else "l"
    return f"\\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\\end{{tabular}}"


def _broken_headings(table: Table) -> list[list[str]]:
    """Each in lines that are about as long as its column's cells."""
    return [
        textwrap.wrap(heading, max(SHORTEST_HEADING_LINE, *map(len, cells)), break_long_words=False)
        for heading, *cells in zip(table.columns, *table.rows, strict=True)
    ]


def _column_types(table: Table, headings: list[list[str]], line: int) -> list[str]:
    """Columns of long text wrap, and share the width that the others leave."""
    lengths = [max(map(len, [*h, *cells])) for h, *cells in zip(headings, *table.rows, strict=True)]
    wraps = [length > LONGEST_UNBROKEN for length in lengths]
    taken = sum(n + 3 for n, wrap in zip(lengths, wraps, strict=True) if not wrap) / line
    width = max(0.2, (0.95 - taken) / max(1, sum(wraps)))
    return [
        f"p{{{width:.2f}\\linewidth}}" if wrap else "r" if letter == "r" else "l"
        for letter, wrap in zip(table.align, wraps, strict=True)
    ]


def _captions_csv(document: Document, kind: str, items: Iterable[Table | Figure]) -> bytes:
    rows = [
        {kind: one.name, "caption": " ".join([one.caption, *document.caveats_beyond_caption(one)])}
        for one in items
    ]
    return csv_text(rows, [kind, "caption"]).encode()


def _paragraphs(text: str) -> str:
    return "\n\n".join(map(escape, text.split("\n\n")))

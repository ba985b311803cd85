"""LaTeX tables and figure files for a paper."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator

from splitproof.core.common.sheets import csv_text
from splitproof.core.reports.document import Document, Table, as_png, as_svg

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
# A float first sets its caption on one line, and TeX stops at a line of 16,384 pt.
LONGEST_FLOAT_CAPTION = 2000
PAPER_FORMATS = ("methods", "latex", "svg", "png")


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


def table_source(table: Table, caveats: Iterable[str] = ()) -> str:
    """A float, or a longtable where one page is too short. The caveats end its caption."""
    caption = escape(" ".join([table.caption, *caveats]))
    label = f"\\caption{{{caption}}}\\label{{tab:splitproof-{table.name}}}"
    head = ["\\toprule", _row(table.columns), "\\midrule"]
    body = [*map(_row, table.rows), "\\bottomrule"]
    layout = _layout(table)
    height = len(table.rows) * (2 if "p" in layout else 1) + len(caption) // 100
    if height > LINES_PER_FLOAT or len(caption) > LONGEST_FLOAT_CAPTION:
        begin = f"\\begin{{longtable}}{{{layout}}}"
        lines = ["{\\footnotesize", begin, f"{label} \\\\", *head, "\\endfirsthead", *head]
        lines += ["\\endhead", *body, "\\end{longtable}}"]
    else:
        lines = ["\\begin{table}[!htbp]", "\\centering\\footnotesize", label, "\\smallskip"]
        lines += [f"\\begin{{tabular}}{{{layout}}}", *head, *body, "\\end{tabular}", "\\end{table}"]
    return "\n".join(["% Needs \\usepackage{booktabs,longtable}", *lines, ""])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(escape, cells)) + " \\\\"


def _layout(table: Table) -> str:
    """Columns of long text wrap, and share the width that the others leave."""
    lengths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
    wraps = [length > LONGEST_UNBROKEN for length in lengths]
    taken = sum(n + 3 for n, wrap in zip(lengths, wraps, strict=True) if not wrap) / 110
    width = max(0.2, (0.95 - taken) / max(1, sum(wraps)))
    return "".join(
        f"p{{{width:.2f}\\linewidth}}" if wrap else "r" if letter == "r" else "l"
        for letter, wrap in zip(table.align, wraps, strict=True)
    )


def article_source(document: Document) -> str:
    """The methods paragraph and every table, as one document that compiles alone."""
    tables = [
        table_source(table, document.small_print(table.caption))
        + "\\clearpage" * (number % FLOATS_IN_A_ROW == 0)
        for number, table in enumerate(document.tables(), 1)
    ]
    return "\n".join(
        [
            "\\documentclass{article}",
            "\\usepackage[margin=2cm]{geometry}",
            "\\usepackage{booktabs,longtable}",
            "\\begin{document}",
            f"\\section*{{{escape(document.title)}}}",
            escape(document.methods),
            "",
            *tables,
            "\\end{document}",
            "",
        ]
    )


def paper_files(document: Document, formats: Collection[str]) -> Iterator[tuple[str, bytes]]:
    if "methods" in formats:
        yield "methods.txt", f"{document.methods}\n".encode()
    if "latex" in formats:
        yield "latex/all.tex", article_source(document).encode()
        yield "latex/methods.tex", f"{escape(document.methods)}\n".encode()
        for table in document.tables():
            source = table_source(table, document.small_print(table.caption))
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

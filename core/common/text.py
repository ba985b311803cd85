"""Numbers and names as a reader sees them, in messages, pages and reports."""

import re
from collections.abc import Iterable

BLANK = "\N{EN DASH}"
_ACRONYMS = re.compile(r"\b(iqr|mad)\b", re.IGNORECASE)


def plural(count: int, noun: str, many: str = "") -> str:
    """
    >>> plural(1, "row"), plural(1200, "row"), plural(0, "class", "classes")
    ('1 row', '1,200 rows', '0 classes')
    """
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Names for a sentence, cut short when there are many.

    >>> listing("abc", limit=2)
    'a, b and 1 more'
    """
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def words(name: str) -> str:
    """One of our own identifiers, as the start of a sentence.

    >>> words("NOT_CHECKED")
    'Not checked'
    """
    return _ACRONYMS.sub(lambda match: match[0].upper(), name.replace("_", " ").capitalize())


def percent(share: float | None, decimals: int = 1) -> str:
    """Only none is 0%, and only all is 100%.

    >>> percent(0.0004), percent(0.996, 0), percent(1)
    ('under 0.1%', 'over 99%', '100.0%')
    """
    if share is None:
        return BLANK
    step = 0.01 / 10**decimals
    if 0 < share < step:
        return f"under {step:.{decimals}%}"
    if 1 - step < share < 1:
        return f"over {1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}"


def cell(value: object, decimals: int = 3) -> str:
    """A value as a table shows it. A small score or p-value is never shown as zero.

    >>> cell(12345), cell(0.5), cell(0.0001), cell(True)
    ('12,345', '0.500', '<0.001', 'Yes')
    """
    match value:
        case None:
            return BLANK
        case bool():
            return "Yes" if value else "No"
        case int():
            return f"{value:,}"
        case float():
            step = 10**-decimals
            return f"<{step:.{decimals}f}" if 0 < value < step / 2 else f"{value:,.{decimals}f}"
    return str(value)


def brief_score(value: float | None) -> str:
    """Two decimals, or as many as keep an imperfect score from looking perfect.

    >>> brief_score(0.861), brief_score(0.9962), brief_score(0.99996), brief_score(1)
    ('0.86', '0.996', '0.99996', '1.00')
    """
    if value is None:
        return BLANK
    decimals = next((n for n in range(2, 9) if round(value, n) < 1), 2)
    return f"{value:.{decimals}f}"


def span(interval: tuple[float, float] | None) -> str | None:
    """
    >>> span((0.4385, 1))
    '0.439 to 1.000'
    """
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else None


def rounded(value: float, digits: int, threshold: float | None = None) -> str:
    """To significant digits, or more if fewer would hide a miss of a whole number or `threshold`.

    >>> rounded(0.79996, 4), rounded(0.79996, 4, threshold=0.8), rounded(12345.6, 4)
    ('0.8', '0.79996', '12,346')
    """

    def hides_a_miss(near: float) -> bool:
        is_whole = near.is_integer() and abs(value) < 1000
        meets = threshold is not None and min(value, near) <= threshold <= max(value, near)
        return (is_whole or meets) and abs(value - near) > 1e-12

    digits = max(digits, len(str(round(abs(value)))))
    while hides_a_miss(float(f"{value:.{digits}g}")):
        digits += 1
    return f"{value:,.{digits}g}"


def amount(value: float | None, unit: str = "", threshold: float | None = None) -> str:
    """A gate's value. Of the units, only the percent sign is shown.

    >>> amount(2.00004, "%"), amount(1234.5678, "rows")
    ('2.00004%', '1,235')
    """
    return BLANK if value is None else rounded(value, 4, threshold) + "%" * (unit == "%")


def plus_minus(deviation: float | None) -> str:
    """Nothing for a deviation that is only the rounding of floats."""
    return f" ± {deviation:.2g}" if deviation and deviation > 1e-12 else ""

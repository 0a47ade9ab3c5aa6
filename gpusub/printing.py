"""Show users' text safely."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_NAME = 40
_MOST_LISTED = 8


def printable(text: object) -> str:
    """Escape control characters, so that users' text cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def short_name(value: object) -> str:
    name = printable(value)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def listed(names: Iterable[object]) -> str:
    """Quote the first few names."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:_MOST_LISTED]) + ", ..." * (len(quoted) > _MOST_LISTED)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest known word, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), by_folded, 1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""

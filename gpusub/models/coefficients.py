"""A fitted model's coefficient table."""

from dataclasses import dataclass
from html import escape
from typing import Any

from gpusub.printing import printable


@dataclass(frozen=True, repr=False)
class CoefficientTable:
    """Prints as text, and shows as a table in a notebook. `table` is the pandas DataFrame."""

    table: Any
    notes: list[str]

    def __repr__(self) -> str:
        shown = self.table.rename(index=printable).to_string(float_format="{:.4g}".format)
        return "\n".join([self.notes[0], shown, *self.notes[1:]])

    def _repr_html_(self) -> str:
        title, *others = (f"<p>{escape(note)}</p>" for note in self.notes)
        return "".join([title, self.table.to_html(float_format="{:.4g}".format), *others])

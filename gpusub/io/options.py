"""What the user can say about a delimited file."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpusub.errors import InputError


@dataclass(frozen=True)
class TextOptions:
    """None leaves a matter to the file, and is an error where the file is ambiguous."""

    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    units_row: bool = False
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , and not {self.decimal!r}.")

"""What the user can say about a delimited file."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpusub.errors import OptionError, Setting


@dataclass(frozen=True)
class TextOptions:
    """How `read_file` reads delimited text. None leaves a matter to the file.

    Parameters
    ----------
    separator : str, optional
        What divides the fields, if not commas, semicolons, tabs, bars or spaces.
    header : bool, optional
        Whether the first row holds the columns' names.
    skip_rows : int, optional
        The number of title lines to leave out.
    units_row : bool, default=False
        Whether to leave out the row below the header.
    encoding : str, default="utf-8"
        Any character encoding that Python knows.
    decimal : {".", ","}, optional
        The decimal mark.
    date_format : str, optional
        The dates' spelling for `strptime`, such as ``"%d/%m/%Y"``.
    missing : sequence of str, default=()
        More spellings of no value.
    quotes : bool, optional
        Whether quote marks enclose cells. If False, they are ordinary characters.

    Raises
    ------
    InputError
        If `decimal` is neither mark.

    Examples
    --------
    >>> import gpusub
    >>> gpusub.TextOptions(separator=";", decimal=",", missing=["-999"]).decimal
    ','
    """

    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    units_row: bool = False
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(Setting("decimal"), f" must be . or , and not {self.decimal!r}.")

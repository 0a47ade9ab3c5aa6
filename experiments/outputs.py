"""Write a run's files, each whole or not at all, and read its cells."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from experiments.typesetting import latex_tables
from gpusub.io.writing import replacing

FILES = "results.parquet", "report.md", "tables.tex", "figure.png", "figure.pdf"


@dataclass(frozen=True)
class Outcome:
    """Tidy results, the Markdown that presents them, and their figure."""

    results: pd.DataFrame
    text: str
    figure: Figure

    def save(self, folder: Path, title: str, notes: list[str]) -> str:
        """Write the `FILES`, and return the report's text."""
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / "results.parquet", self.results.to_parquet(index=False))
        logging.getLogger("fontTools").setLevel(logging.WARNING)  # Hydra would print its every step
        for kind in ("png", "pdf"):
            with rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
                self.figure.savefig(picture := BytesIO(), dpi=80, format=kind)
            write_whole(folder / f"figure.{kind}", picture.getvalue())
            self.figure.set_layout_engine("none")  # once is enough
        report = "\n\n".join([f"# {title}", *notes, self.text])
        write_whole(folder / "tables.tex", latex_tables(report).encode())
        write_whole(folder / "report.md", f"{report}\n\n![The results](figure.png)\n".encode())
        return report


def read_cells(paths: Iterable[Path]) -> pd.DataFrame:
    """Give saved cells, of this release or any earlier one, as the rows of results.parquet."""
    return pd.DataFrame([json.loads(path.read_text()) for path in paths])


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)

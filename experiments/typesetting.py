"""Names as a paper's reader should see them, and a report's tables as LaTeX."""

import re
from itertools import groupby

_READABLE = {
    "full": "All rows",
    "uniform": "Uniform",
    "ped": "PED",
    "ped_paper": "PED as published",
    "twinning": "Twinning",
    "twinning_paper": "Exact twinning",
    "guided": "Guided",
    "guided_accuracy": "Guided for accuracy",
    "guided_f1": "Guided for F1",
    "uncertainty": "Uncertainty sampling",
    "group_exchange": "Group Exchange",
    **{name: name.upper() for name in ("iboss", "osmac", "opt", "srs1", "srs2")},
}
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # The command that ends a row would take these as its own.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def readable(label: str) -> str:
    """Spell out the selector that a label begins with."""
    return re.sub(r"^\w+(?=$|[ ,])", lambda name: _READABLE.get(name[0], name[0]), label)


def escaped(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(_ESCAPES))


def latex_tables(report: str) -> str:
    """Convert every table of a Markdown report. Its caption is the heading above it."""
    tables, caption = ["% Needs \\usepackage{booktabs}."], ""
    for is_table, lines in groupby(report.splitlines(), lambda line: line.startswith("| ")):
        if not is_table:
            headings = [line.lstrip("# ") for line in lines if line.startswith("#")]
            caption = headings[-1] if headings else caption
            continue
        # A bar within a cell is escaped, so it never follows a space.
        head, _, *body = (line[2:-2].split(" | ") for line in lines)
        rows = [
            " & ".join(escaped(readable(_unmarked(cell))) for cell in row) + r" \\"
            for row in (head, *body)
        ]
        columns = "l" + "r" * (len(head) - 1)
        opening = [r"\begin{table}", r"\centering", f"\\caption{{{escaped(_unmarked(caption))}}}"]
        rules = [r"\toprule", rows[0], r"\midrule", *rows[1:], r"\bottomrule"]
        tabular = [f"\\begin{{tabular}}{{{columns}}}", *rules, r"\end{tabular}"]
        tables.append("\n".join([*opening, *tabular, r"\end{table}"]))
    return "\n\n".join(tables) + "\n"


def _unmarked(markdown: str) -> str:
    return re.sub(r"\\([^\w\s]|_)", r"\1", markdown)

"""Run the tutorial's code in docs/images, where it saves its pictures."""

import re
from contextlib import chdir
from pathlib import Path

if __name__ == "__main__":
    docs = Path(__file__).resolve().parent
    blocks = re.findall(r"```python\n(.*?)```", (docs / "tutorial.md").read_text("utf-8"), re.S)
    with chdir(docs / "images"):
        exec("\n".join(blocks), {})

"""The `gpusub` command: arguments in, files and messages out."""

import gc
import os
import shlex
import sys

import typer

from gpusub.cli.check import check
from gpusub.cli.compare import compare
from gpusub.cli.methods import methods
from gpusub.cli.select import select
from gpusub.cli.stopping import Interrupted, stopping_on_signals
from gpusub.errors import DeviceError, InputError, OptionError, Setting
from gpusub.printing import printable

app = typer.Typer(
    help="Pick the few rows of a huge labelled table that are worth training on.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(select)
app.command()(compare)
app.command()(methods)
app.command()(check)


def run() -> None:
    """Be the whole process. Its libraries make a great many objects, and none of them garbage."""
    gc.set_threshold(1_000_000)
    try:
        main()
    finally:
        gc.freeze()


def main() -> None:
    """Run the command, and turn every foreseen failure into one line."""
    try:
        with stopping_on_signals():
            sys.exit(app(sys.argv[1:] or ["--help"], "gpusub", standalone_mode=False))
    except OptionError as error:
        _fail(error.worded(_as_flag), 1)
    except (InputError, DeviceError, OSError) as error:
        _fail(str(error), 1)
    except MemoryError as error:
        _fail(f"Out of memory. {error}", 1)
    except Interrupted as stop:
        print("gpusub: Stopped.", file=sys.stderr, flush=True)
        os._exit(stop.status)  # an orderly exit would wait for the work
    except (KeyboardInterrupt, typer.Abort):
        _fail("Stopped.", 130)
    except Exception as error:
        # Typer does not export the base class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        command = getattr(getattr(error, "ctx", None), "command_path", "gpusub select")
        _fail(f"{error.format_message()} See {command} --help.", 2)


def _as_flag(setting: Setting) -> str:
    name, value = setting.name.replace("_", "-"), setting.value
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{name} {shlex.quote(str(each))}" for each in values)


def _fail(message: str, status: int) -> None:
    print(f"gpusub: {printable(message.replace(chr(10), ' '))}", file=sys.stderr)
    sys.exit(status)

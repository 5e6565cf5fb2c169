"""The `occstan` command: it parses, calls the public API and prints.

Modules here import the rest of the package inside their commands, to keep `--help` quick.
"""

import io
import signal
import sys

import typer

from occstan.cli import check, crosscheck, design, fit, predict, setup, study
from occstan.errors import OccstanError
from occstan.spelling import as_flags

app = typer.Typer(
    help="Compare single-species, multispecies and hybrid occupancy models with Stan.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (check, fit, design, predict, study, crosscheck, setup):
    app.add_typer(module.commands)


def main() -> None:
    # `kill` and a closed terminal then stop the samplers and clear up, as Ctrl-C does. A signal
    # that is ignored, as under nohup, stays so.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    # Redirected output on Windows cannot hold every species' name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with as_flags():
            app()
    except OccstanError as error:
        sys.exit(f"Error: {error}")

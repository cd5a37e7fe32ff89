"""The `fitline` command."""

from __future__ import annotations

import atexit
import errno
import os
import signal
import sys
import warnings
from inspect import Signature
from typing import Annotated, Any, NoReturn

import typer

import fitline
from fitline.cli.commands import COMMANDS, Command
from fitline.cli.options import PARAMETERS
from fitline.cli.run import run
from fitline.display.layout import visible
from fitline.errors import FitlineError, FitlineWarning, UsageError


def _version(asked: bool) -> None:
    if asked:
        print(f"fitline {fitline.__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Linear regression from a file of any size to an exact, checked, explained answer."""


def _function(command: Command) -> Any:
    def call(**given: Any) -> None:
        try:
            with warnings.catch_warnings(action="ignore", category=FitlineWarning):  # the result itself says those
                run(command.name, given)
            sys.stdout.flush()
        except FitlineError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            _fail("There is not enough memory for this.\nUse fewer terms, folds or --threads.")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try the failed write again as it exits
            closed = error.errno == errno.EPIPE
            _fail("The output was closed before all of it was written." if closed else f"The system refused: {error}.")

    parameters = [PARAMETERS[name] for name in command.parameters.split()]
    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _fail(message: str, status: int = 1) -> NoReturn:
    print(visible(message), file=sys.stderr)
    raise typer.Exit(status)


def application() -> typer.Typer:
    example = 'Example: fitline sample && fitline fit houses.csv "price ~ size"'
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(no_args_is_help=True, epilog=example, context_settings=settings, pretty_exceptions_enable=False)
    app.callback()(_top)
    for command in COMMANDS:
        epilog = f"Example: fitline {command.name} {command.example}"
        app.command(command.name, help=command.help, epilog=epilog)(_function(command))
    return app


def main() -> None:
    # Ending by an exception lets scratch files and workers be cleared away, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        application()(prog_name="fitline")
    except SystemExit as leaving:
        if leaving.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            atexit._run_exitfuncs()  # which removes any copy of standard input
            os._exit(int(leaving.code))  # Python's own exit would wait for threads that are still compiling or summing
        raise

"""The `fitline` command."""

from __future__ import annotations

import atexit
import errno
import gc
import os
import signal
import sys
import warnings
from typing import Any, NoReturn

import click

import fitline
from fitline.addresses import text_without_secrets, without_secrets
from fitline.cli.commands import ARGUMENTS, COMMANDS, Command
from fitline.cli.help import flag_of, write_help
from fitline.cli.run import run
from fitline.display.layout import visible
from fitline.errors import FitlineError, FitlineWarning, UsageError
from fitline.options import Option, advice_for
from fitline.spec import options_of


def _argument(spelled: str) -> click.Argument:
    """Brackets make it optional, and dots let it repeat."""
    name, _ = ARGUMENTS[spelled]
    return click.Argument([name], required=not spelled.startswith("["), nargs=-1 if spelled.endswith("...") else 1)


def _option(option: Option) -> click.Option:
    """Values stay text, since the functions check them. All may repeat here, so that `run` can refuse those that do."""
    flag = flag_of(option)
    if option.value is None:
        return click.Option([flag, option.name], is_flag=True, default=None)
    return click.Option([flag, option.name], metavar=option.value, multiple=True)


class _Command(click.Command):
    allow_extra_args = True  # to refuse them with the likely reason

    def __init__(self, command: Command) -> None:
        self._arguments = command.arguments.split()
        parsed = [*map(_argument, self._arguments), *map(_option, options_of(command.name).values())]
        example = f"\b\nExample: fitline {command.name} {command.example}"
        super().__init__(command.name, params=parsed, help=command.help, short_help=command.help, epilog=example)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        write_help(formatter, str(self.name), self._arguments)

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except click.NoSuchOption as error:
            if advice := advice_for(error.option_name.lstrip("-").replace("-", "_")):
                _fail(f"{self.name} has no option {error.option_name}. {advice}", 2)
            raise

    def invoke(self, context: click.Context) -> Any:
        if context.args:
            extra = " ".join(map(without_secrets, context.args))
            _fail(f"There are too many arguments: {extra}\nPut a formula, or a glob, in quotes.", 2)
        try:
            with warnings.catch_warnings(action="ignore", category=FitlineWarning):  # the result itself says those
                run(str(self.name), context.params)
            sys.stdout.flush()
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except FitlineError as error:
            _fail(str(error), 2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            _fail("There is not enough memory for this.\nUse fewer terms, folds or --threads.")
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try the failed write again as it exits
            closed = error.errno == errno.EPIPE
            _fail("The output was closed before all of it was written." if closed else f"The system refused: {error}.")


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work, not of the alphabet


def _fail(message: str, status: int = 1) -> NoReturn:
    print(visible(text_without_secrets(message)), file=sys.stderr, flush=True)
    sys.exit(status)


def application() -> click.Group:
    group = _Commands(
        commands=[_Command(command) for command in COMMANDS],
        help="Linear regression from a file of any size to an exact, checked, explained answer.",
        epilog='Example: fitline sample && fitline fit houses.csv "price ~ size"',
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    return click.version_option(fitline.__version__, message="fitline %(version)s")(group)


def main() -> None:
    # Nearly all that a command makes is its imports, and searching those for garbage took a fifth of a small fit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Ending by an exception lets scratch files and workers be cleared away, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if sys.stderr is None:  # it was closed, so messages go nowhere
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        _fail("Standard output is closed, so the result has nowhere to go.\nTo discard it, send it to /dev/null.")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        application()(prog_name="fitline", windows_expand_args=False)
    except SystemExit as leaving:
        if leaving.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            atexit._run_exitfuncs()  # which removes any copy of standard input
            os._exit(int(leaving.code))  # Python's own exit would wait for threads that are still compiling or summing
        raise

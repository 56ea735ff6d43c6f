"""The command line: options in, one library call, a table out."""

import atexit
import gc
import os
import sys
from typing import Annotated, Any, NoReturn

import typer

from hyperbranch import __version__
from hyperbranch.cli import evaluate, fit, inspect, lists, options, predict, ricci
from hyperbranch.cli.notices import prepare_streams, say, show_details, show_notices, with_summary
from hyperbranch.errors import InputError, command_line
from hyperbranch.runtime.hardware import keep_freed_memory
from hyperbranch.runtime.progress import progress_lines

_HELP = ["-h", "--help"]
_AS_TYPED = {"bool": "", "int": "N", "float": "X", "str": "NAME", "path": "FILE"}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": _HELP},
)
app.command()(inspect.demo)
app.command()(inspect.inspect)
app.command()(ricci.curvature)
app.command()(ricci.communities)
app.add_typer(fit.app, name="fit")
app.command()(predict.predict)
app.command()(predict.search)
app.command()(predict.similar)
app.command()(evaluate.evaluate)
app.command()(lists.expand)
app.command()(lists.enrich)
app.command()(predict.export)
app.command()(predict.report)
app.command()(predict.plot)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hyperbranch {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings.")] = False,
    verbose: options.Verbose = False,
) -> None:
    """Find a network's missing classes, links and labels, with curvature and hyperbolic space."""
    show_notices(quiet=quiet)
    context.with_resource(progress_lines(show=not quiet))
    show_details(verbose)


def _finished(command: Any) -> Any:
    """Give every command its closing summary, and help that shows what a user types."""
    for parameter in command.get_params(typer.Context(command, help_option_names=_HELP)):
        _show_as_typed(parameter)
    if hasattr(command, "commands"):
        for each in command.commands.values():
            _finished(each)
    else:
        command.callback = with_summary(command.callback)
    return command


def _show_as_typed(parameter: Any) -> None:
    """Keep Python's types out of the help. Newer releases of Typer show `<bool>` for a switch."""
    if not hasattr(parameter, "display_type"):
        return
    if parameter.param_type_name == "argument":
        parameter.get_usage_pieces = lambda _: [parameter.metavar or parameter.name.upper()]

    def display_type(context: Any) -> str:
        kind = type(parameter).display_type(parameter, context).strip("<>").removesuffix(" range")
        return _AS_TYPED.get(kind, kind)

    parameter.display_type = display_type


@command_line()
def main(arguments: list[str] | None = None) -> None:
    """Exit with 2 for bad input, 1 when the machine fails us, and 130 for Ctrl-C."""
    # Threads that spin while they wait make a fit ten times slower on a machine that is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # they spin for 2¹⁶ cycles, not 2²⁸
    gc.set_threshold(50_000)  # the default collects thousands of times while the libraries load
    atexit.register(gc.freeze)  # or else it searches all their objects for garbage at the end
    keep_freed_memory()
    prepare_streams()
    try:
        _finished(typer.main.get_command(app))(arguments, prog_name="hyperbranch")
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        _fail("out of memory. Set a smaller batch_size or dim, or ask for fewer rows", 1)


def _fail(message: str, status: int) -> NoReturn:
    say(f"error: {message}")
    sys.exit(status)

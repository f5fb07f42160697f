"""The `evadebench` command. Each command imports what it needs when it runs, so help is quick."""

import os
import signal
import sys

import typer

from evadebench.cli import files, flying, machines, recordings, studies
from evadebench.cli.options import BENCH_FAILED, results
from evadebench.progress import tell
from evadebench_configs.support.errors import EvadebenchError
from evadebench_configs.support.garbage import search_seldom
from evadebench_configs.support.interrupts import interrupt, keeping_interrupts

INTERRUPTED = 130  # the exit status that shells give for Ctrl-C
# File descriptors:
STANDARD_OUTPUT = 1
STANDARD_ERROR = 2

app = typer.Typer(
    help="A networked bench for learned evasion. Try: evadebench run head-on",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(files.list_)
app.command("new")(files.new)
app.command("run")(flying.run)
app.command("test")(flying.test)
app.command("console")(recordings.console)
app.command("replay")(recordings.replay)
app.command("export")(recordings.export)
app.command("campaign")(studies.campaign)
app.command("score")(studies.score)
app.command("train")(studies.train)
app.command("reproduce")(studies.reproduce)
app.command("dataset")(files.dataset)
app.command("module")(machines.module)
app.command("lab-module", hidden=True)(machines.lab_module)
app.command("keys")(machines.keys)
app.command("time")(machines.time)
app.command("doctor")(machines.doctor)
app.command("check-module")(machines.check_module)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"evadebench {version('evadebench')}")
        raise typer.Exit


@app.callback()
def _begin(
    version: bool = typer.Option(False, "--version", callback=_version, help="Print the version."),
) -> None:
    # Standard output is for results. Whatever a policy or a library prints goes beside them.
    if "--help" not in sys.argv:
        results.stream = os.fdopen(os.dup(STANDARD_OUTPUT), "w", encoding=sys.stdout.encoding)
        os.dup2(STANDARD_ERROR, STANDARD_OUTPUT)


def main() -> None:
    """Run the command line, and turn a failure into one message and an exit status."""
    search_seldom()
    for name in ("SIGTERM", "SIGHUP"):  # Clean up as for Ctrl-C, unless `nohup` said not to.
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, interrupt)
    try:
        with keeping_interrupts():
            app(prog_name="evadebench")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except EvadebenchError as error:
        tell(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        tell(f"{error.filename or 'The system refused'}: {error.strerror or error}.")
        sys.exit(BENCH_FAILED)
    except SystemExit:
        if results.failure:
            tell(f"Standard output cannot be written: {results.failure.strerror}.")
            sys.exit(BENCH_FAILED)
        raise

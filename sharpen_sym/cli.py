"""The `sharpen-sym` command. It imports little, so that `--help` is quick."""

import atexit
import gc
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from sharpen_sym import interrupts
from sharpen_sym.errors import InputError
from sharpen_sym.export.backends import LANGUAGES

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sharpen_sym.results.report import Report
    from sharpen_sym.watching import Watch

PATHS = click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
ASSUME = click.option(
    "--assume",
    multiple=True,
    metavar="A",
    help='A condition, such as "x > 0" or "n integer". Repeat it for more.',
)
JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
OUTPUT = click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)
FORCE = click.option(
    "--force", is_flag=True, help="Replace a file that sharpen-sym did not write, or was edited."
)


class _FormulaCommand(click.Command):
    """A command whose argument may start with a minus sign."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # A formula may start with a minus sign, and is then no option.
        is_formula = re.compile("-(?!-|o$)").match
        return super().parse_args(ctx, [f" {arg}" if is_formula(arg) else arg for arg in args])


class _Commands(click.Group):
    """Turns bad input into a message and exit status 2, and Ctrl-C into status 130."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interrupts.remembered():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as failure:
            click.echo(f"error: {failure}", err=True)
            sys.exit(getattr(failure, "exit_status", 2))
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(cls=_Commands)
@click.version_option(package_name="sharpen-sym")
def main() -> None:
    """Check, typeset and export the formulas of statistics papers.

    Exit status: 0 passed, 1 something failed, 2 bad usage or input.
    """
    # Imports make many objects and no garbage, and at exit there is no need to look for any.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, a pipe's own encoding has no mathematical symbols.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _start_worker() -> None:
    """Start a worker now, so that it imports SymPy while this process does."""
    from sharpen_sym.checking import workers

    workers.warm_up()


def _as_text(parts: Iterable["RenderableType"]) -> str:
    from rich.console import Console

    from sharpen_sym.report.terminal import render_text

    is_terminal = sys.stdout.isatty() or "FORCE_COLOR" in os.environ
    return render_text(parts, Console(highlight=False, width=None if is_terminal else 110))


def _show(text: str) -> None:
    click.echo(text, color=True)  # Rich has already decided whether to use colour.


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that draws a progress bar on a terminal, and does nothing in a pipe."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Checking", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _format_report(report: "Report", as_json: bool, everything: bool) -> str:
    if as_json:
        from sharpen_sym.report.json_report import report_json

        return report_json(report)
    from sharpen_sym.report.terminal import report_parts

    return _as_text(report_parts(report, everything))


def _keep_checking(watch: "Watch", run: Callable[[], tuple[str, bool]]) -> NoReturn:
    """Call `run` after each change. It returns a text, and whether that is an error.

    A terminal shows the latest text. A pipe gets each that differs from the one before.
    """
    last, is_terminal = "", sys.stdout.isatty()
    while True:
        text, failed = run()
        if is_terminal or text != last:
            click.clear()
            if failed:
                click.echo(text, err=True)
            else:
                _show(text)
            click.secho(f"\n[{time.strftime('%X')}] Watching; Ctrl-C ends.", err=True, dim=True)
        last = text
        watch.wait()


def _watch_papers(
    paths: Sequence[Path], assume: Sequence[str], strict: bool, as_json: bool, everything: bool
) -> NoReturn:
    from sharpen_sym.expr.domains import read_domain
    from sharpen_sym.watching import PaperWatch

    watch = PaperWatch(paths, read_domain(assume), strict)

    def run() -> tuple[str, bool]:
        try:
            with _progress() as on_progress:
                return _format_report(watch.check(on_progress), as_json, everything), False
        except (InputError, OSError) as failure:
            return f"error: {failure}", True

    _keep_checking(watch, run)


def _watch_derivations(paths: Sequence[Path], options: Sequence[str]) -> NoReturn:
    """Check in a fresh process each time, so that no module of the last run lingers."""
    import shutil
    import subprocess

    from sharpen_sym.watching import DerivationWatch

    watch, environment = DerivationWatch(paths), dict(os.environ)
    if sys.stdout.isatty():
        environment |= {"FORCE_COLOR": "1", "COLUMNS": str(shutil.get_terminal_size().columns)}
    command = [sys.executable, "-P", "-m", "sharpen_sym", "check", *options, "--", *map(str, paths)]

    def run() -> tuple[str, bool]:
        watch.before_run()
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
        watch.after_run()
        return (done.stdout or done.stderr).rstrip("\n"), not done.stdout

    _keep_checking(watch, run)


@main.command()
@PATHS
@JSON
@ASSUME
@click.option(
    "--strict",
    is_flag=True,
    help="Fail too if a step is undecided, a part is left out or nothing is checked.",
)
@click.option(
    "--all", "everything", is_flag=True, help="Show every step, definition, table and premise."
)
@click.option("--watch", is_flag=True, help="Check again whenever a file changes, until Ctrl-C.")
@click.option("--github", is_flag=True, help="Also annotate the source lines, in GitHub Actions.")
# For the pre-commit hook, whose user may give options and no path.
@click.option("--here", is_flag=True, hidden=True, help="With no path, check the current folder.")
def check(
    paths: tuple[Path, ...],
    as_json: bool,
    assume: tuple[str, ...],
    strict: bool,
    everything: bool,
    watch: bool,
    github: bool,
    here: bool,
) -> None:
    """Check papers, derivation files or folders.

    Papers are .tex, .Rnw, .md, .qmd, .Rmd, .ipynb or .txt, or a .zip, .tar, .gz or .tgz of them. A
    derivation is a .py file, and is run. Of a folder, only the papers are checked: name its
    derivations and archives. With no path, the bundled derivations are checked.
    """
    if here and not paths:
        paths = (Path(),)
    if github and (watch or as_json):
        raise click.UsageError("--github goes with neither --watch nor --json")
    if (watch or github) and not paths:
        raise click.UsageError("name the files to check, or . for the current folder")
    if watch and any(path.suffix == ".py" for path in paths):
        flags = {"--json": as_json, "--strict": strict, "--all": everything}
        options = [flag for flag, is_set in flags.items() if is_set]
        _watch_derivations(paths, options + [f"--assume={each}" for each in assume])
    _start_worker()
    from sharpen_sym import api

    if watch:
        _watch_papers(paths, assume, strict, as_json, everything)
    with _progress() as on_progress:
        report = api.check(*paths, assume=assume, strict=strict, on_progress=on_progress)
    text = _format_report(report, as_json, everything)
    if github:
        from sharpen_sym.report.terminal import add_annotations

        text = add_annotations(text, report)
    _show(text)
    sys.exit(not report.passed)


@main.command(cls=_FormulaCommand)
@click.argument("claim")
@ASSUME
@click.option("--latex", is_flag=True, help="Read the claim as LaTeX.")
@JSON
@click.option("--timeout", default=10.0, show_default=True, help="Seconds to spend at most.")
def verify(claim: str, assume: tuple[str, ...], latex: bool, as_json: bool, timeout: float) -> None:
    """Judge one claim, such as "sqrt(x^2) = x"."""
    _start_worker()
    from sharpen_sym import api

    verdict = api.verify(claim, assume, timeout, latex=latex)
    if as_json:
        from sharpen_sym.report import json_report

        click.echo(json_report.as_json([json_report.verdict_record(verdict)], verdict.status.holds))
    else:
        from sharpen_sym.report.terminal.verdict import describe

        _show(_as_text([describe(verdict, assumed=assume)]))
    sys.exit(not verdict.status.holds)


@main.command()
@PATHS
@OUTPUT
@FORCE
@ASSUME
@click.option("--fragment", is_flag=True, help=r"LaTeX to \input, without a preamble.")
@click.option(
    "--marks/--no-marks", default=True, help="Mark the steps that hold. Faults are always marked."
)
def render(
    paths: tuple[Path, ...],
    output: Path,
    force: bool,
    assume: tuple[str, ...],
    fragment: bool,
    marks: bool,
) -> None:
    """Typeset derivations, or the report on a paper, as .tex, .pdf, .md or .html.

    With no path, the bundled derivations are typeset.
    """
    _start_worker()
    from sharpen_sym import api

    with _progress() as on_progress:
        report = api.render(
            *paths,
            to=output,
            assume=assume,
            fragment=fragment,
            marks=marks,
            force=force,
            on_progress=on_progress,
        )
    click.echo(f"Wrote {output}" + ("" if report.passed else "; it shows steps that failed"))
    sys.exit(not report.passed)


@main.command(cls=_FormulaCommand)
@click.argument("source")
@click.option(
    "--to",
    "language",
    required=True,
    type=click.Choice(list(LANGUAGES), case_sensitive=False),
)
@OUTPUT
@FORCE
@click.option("--name", help="The function's name. For a derivation file, the one export to take.")
@click.option("--args", help="The arguments in order, such as x,y. [default: alphabetical]")
@ASSUME
@click.option("--latex", is_flag=True, help="Read the formula as LaTeX.")
@click.option("--wrt", default="", help="Export the gradient by these arguments too, such as a,b.")
@click.option("--bound", type=float, help="The largest error to accept, in units.")
def export(
    source: str,
    language: str,
    output: Path,
    force: bool,
    name: str | None,
    args: str | None,
    assume: tuple[str, ...],
    latex: bool,
    wrt: str,
    bound: float | None,
) -> None:
    """Write a formula, or the exports of a derivation file, as certified code."""
    from sharpen_sym import api
    from sharpen_sym.export.backends.captions import absence, measurement
    from sharpen_sym.export.function import source_file
    from sharpen_sym.output_files import require_output, sealed, write_atomically

    inputs = [Path(source)] if source.endswith(".py") else []
    require_output(output, inputs, force=force)
    if inputs:
        if args or latex:
            raise InputError(
                "--args and --latex are for a formula; a derivation names its own arguments"
            )
        report = api.check(source)
        inputs += report.files
        functions = api.exported(report, name=name, assume=assume, bound=bound, wrt=wrt)
    else:
        formula = api.from_latex(source) if latex else source
        functions = [api.numeric(formula, args, assume, name=name or "f", bound=bound, wrt=wrt)]
    code = sealed(source_file(functions, language), language)
    require_output(output, inputs, force=force)
    write_atomically(output, code)
    for function in functions:
        certificate = function.certificate_in(language)
        lines = measurement(certificate) if certificate else [absence(function.not_run[language])]
        click.echo(f"{function.name}: " + " ".join(lines))
    click.echo(f"Wrote {output}")

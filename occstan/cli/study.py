"""`occstan study` and `occstan summarise`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def study(
    file: Annotated[Path, typer.Argument(help="The study file, in TOML.")],
    out: Annotated[Path | None, typer.Option(help="The folder to fill, resume or extend.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes to fit with. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster instead.")
    ] = None,
    replicates: Annotated[
        int | None, typer.Option(help="Replicates for each cell, in place of the file's.")
    ] = None,
    species: Annotated[
        list[int] | None, typer.Option(help="A community size, in place of the file's. Repeatable.")
    ] = None,
    report: Annotated[
        bool, typer.Option(help="End by writing the summary, figures and report.")
    ] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the fits, and measure their time and disk.")
    ] = False,
) -> None:
    """Simulate surveys, fit the models to each, and score them against the truth."""
    from occstan.study.runner import forecast_study, run_study

    if dry_run:
        typer.echo(
            forecast_study(file, out, workers=workers, replicates=replicates, species=species)
        )
        return
    if out is None:
        raise typer.BadParameter("name a folder for the results.", param_hint="--out")
    try:
        results = run_study(
            file,
            out,
            workers=workers,
            scheduler=scheduler,
            replicates=replicates,
            species=species,
            report=report,
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished work is saved, and the same command resumes.", err=True)
        raise
    typer.echo(results)
    if report:
        typer.echo(f"The figures are gathered in {out / 'report.html'}.")


@commands.command()
def summarise(
    folder: Annotated[Path, typer.Argument(help="A study's folder, finished or in progress.")],
) -> None:
    """Write a study's summary, figures and report again, with no fitting."""
    from occstan.study.results import StudyResults

    results = StudyResults.open(folder)
    results.summarise()
    typer.echo(f"{results}\nThe figures are gathered in {folder / 'report.html'}.")

"""`occstan design`."""

from pathlib import Path
from typing import Annotated

import typer

from occstan.cli.options import option

commands = typer.Typer()


@commands.command()
def design(
    goal: Annotated[
        str, option("NAME", "species-error, community-power, species-power or harmed-sign.")
    ],
    site_cost: Annotated[float, option("N", "The cost of setting up one site.")],
    visit_cost: Annotated[float, option("N", "The cost of one visit to one site.")],
    out: Annotated[Path, option("DIR", "Where to write the table, figure and recommendation.")],
    plot_cost: Annotated[
        float | None, option("N", "The cost of one plot, if the pilot has plots.")
    ] = None,
    budget: Annotated[float | None, option("N", "Find the best design for this much.")] = None,
    target: Annotated[
        float | None, option("N", "Or the cheapest that reaches this RMSE, power or share.")
    ] = None,
    pilot: Annotated[Path | None, option("DIR", "A saved fit or comparison to simulate.")] = None,
    community: Annotated[
        Path | None, option("FILE", "Or a community in TOML. [default: the published study's]")
    ] = None,
    focal: Annotated[
        str | None, option("NAME", "For species-power: a pilot's species, or a file's group.")
    ] = None,
    effect: Annotated[
        float | None, option("N", "For species-power: the change in occupancy, as in -0.3.")
    ] = None,
    outliers: Annotated[
        bool, typer.Option("--outliers", help="Make a tenth of the species go against the rest.")
    ] = False,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="A model to try. Repeatable. [default: all]"),
    ] = None,
    visits: Annotated[
        list[int] | None, option("N", "Visits to try. Repeatable. [default: 2, 3, 4, 6 and 8]")
    ] = None,
    max_sites: Annotated[int | None, option("N", "The most sites to try. [default: 500]")] = None,
    replicates: Annotated[
        int | None, option("N", "Fresh surveys that confirm the winner. [default: 60 to 200]")
    ] = None,
    seed: Annotated[int | None, option("N", "Makes the search repeatable.")] = None,
    cores: Annotated[
        int | None, option("N", "Surveys fitted at once. [default: all cores]")
    ] = None,
) -> None:
    """Find the numbers of sites and visits that serve a goal best for the money."""
    options = dict(locals())
    import occstan

    typer.echo(f"{occstan.design(**options)}\n\nSaved in {out}. Open {out / 'report.html'}")

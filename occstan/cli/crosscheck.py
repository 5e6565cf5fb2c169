"""`occstan samplers`: Stan beside JAGS."""

from pathlib import Path
from typing import Annotated, Any

import typer

from occstan.cli.fit import call_api, takes_options
from occstan.cli.options import SurveyReader, option

commands = typer.Typer()


@commands.command()
@takes_options("compare_samplers", "treatment")
def samplers(
    read: SurveyReader,
    *,
    jags_draws: Annotated[
        int | None, option("N", "Draws kept from each JAGS chain, one in ten. [default: 1600]")
    ] = None,
    jags_results: Annotated[
        Path | None, option("FILE", "A saved jagsUI summary, in place of running JAGS.")
    ] = None,
    parameter: Annotated[str | None, option("NAME", "The effect's name there, as lambda.")] = None,
    species_order: Annotated[
        Path | None, option("FILE", "Its species column lists them as JAGS numbered them.")
    ] = None,
    **options: Any,
) -> None:
    """Check Stan's treatment effects against JAGS's, and time both."""
    result = call_api(
        "compare_samplers",
        read,
        jags_sampler=None if jags_draws is None else {"draws": jags_draws},
        jags_results=jags_results,
        parameter=parameter,
        species_order=species_order,
        **options,
    )
    typer.echo(f"{result}\n\nSaved in {options['out']}.")

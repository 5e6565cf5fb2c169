"""`occstan samplers`: Stan beside JAGS."""

from pathlib import Path
from typing import Annotated

import typer

from occstan.cli import fit
from occstan.cli.options import SurveyReader, option, reads_survey

commands = typer.Typer()


@commands.command()
@reads_survey
def samplers(
    read: SurveyReader,
    out: Annotated[Path, option("DIR", "Where to write the tables and figure.")],
    treatment: Annotated[str, option("COLUMN", "The site column whose effects are compared.")],
    control: fit.Control = None,
    model: Annotated[str | None, option("ssom|msom|hybrid", "As for fit.")] = None,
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
    occupancy: fit.Occupancy = "~ 1",
    detection: fit.Detection = "~ 1",
    coding: fit.Coding = "centred",
    prior_coefficient_sd: fit.CoefficientSd = None,
    prior_mean_sd: fit.MeanSd = None,
    prior_sd_scale: fit.SdScale = None,
    seed: fit.Seed = None,
    draws: fit.Draws = None,
    cores: fit.Cores = None,
) -> None:
    """Check Stan's treatment effects against JAGS's, and time both."""
    options = dict(locals())
    options["jags_sampler"] = None if options.pop("jags_draws") is None else {"draws": jags_draws}
    typer.echo(f"{fit.call_api('compare_samplers', **options)}\n\nSaved in {out}.")

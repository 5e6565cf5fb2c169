"""`occstan fit` and `occstan compare`."""

import logging
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from occstan.cli.options import SurveyReader, option, reads_survey

commands = typer.Typer()


Out = Annotated[Path, option("DIR", "Where to write the tables, figure and report.")]
Treatment = Annotated[str | None, option("COLUMN", "The site column whose effect is wanted.")]
Control = Annotated[
    str | None, option("LEVEL", "The untreated level, unless it is 0, false or 'control'.")
]
Coding = Annotated[str, option("centred|dummy", "Code the arms as -1/2 and 1/2, or as 0 and 1.")]
Occupancy = Annotated[str, option("FORMULA", "Site covariates, as in '~ elevation + habitat'.")]
Detection = Annotated[str, option("FORMULA", "Site and visit covariates, as in '~ day'.")]
Group = Annotated[str | None, option("COLUMN", "Pool within this column of the species file.")]
Seed = Annotated[int | None, option("N", "Makes the run repeatable. The seed used is recorded.")]
Draws = Annotated[
    int | None,
    option("N", "Draws kept from each chain. [default: 2000, or 1000 if the model is large]"),
]
Engine = Annotated[str, option("stan|jags", "The sampler.")]
Cores = Annotated[int | None, option("N", "Chains run at once. [default: all cores]")]
CoefficientSd = Annotated[
    float | None, option("SD", "Of the normal prior on unpooled coefficients. [default: 2.25]")
]
MeanSd = Annotated[
    float | None, option("SD", "Of the normal prior on community means. [default: 2.25]")
]
SdScale = Annotated[
    float | None, option("SCALE", "Of the half-Cauchy prior on community sds. [default: 2.25]")
]
PRIOR_OPTIONS = {
    "prior_coefficient_sd": "coefficient_sd",
    "prior_mean_sd": "mean_sd",
    "prior_sd_scale": "sd_scale",
}


@commands.command()
@reads_survey
def fit(
    read: SurveyReader,
    out: Out,
    treatment: Treatment = None,
    control: Control = None,
    occupancy: Occupancy = "~ 1",
    detection: Detection = "~ 1",
    model: Annotated[
        str | None, option("ssom|msom|hybrid", "[default: msom, or ssom for under three species]")
    ] = None,
    method: Annotated[str, option("bayes|mle", "mle is maximum likelihood, for ssom.")] = "bayes",
    group: Group = None,
    coding: Coding = "centred",
    prior_coefficient_sd: CoefficientSd = None,
    prior_mean_sd: MeanSd = None,
    prior_sd_scale: SdScale = None,
    seed: Seed = None,
    draws: Draws = None,
    engine: Engine = "stan",
    cores: Cores = None,
) -> None:
    """Fit one occupancy model to a survey."""
    _run("fit", **locals())


@commands.command()
@reads_survey
def compare(
    read: SurveyReader,
    out: Out,
    treatment: Treatment = None,
    control: Control = None,
    occupancy: Occupancy = "~ 1",
    detection: Detection = "~ 1",
    group: Group = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Simulate this survey, to see which model to trust.")
    ] = False,
    replicates: Annotated[
        int | None, option("N", "For --calibrate: surveys of each community. [default: 100]")
    ] = None,
    coding: Coding = "centred",
    prior_coefficient_sd: CoefficientSd = None,
    prior_mean_sd: MeanSd = None,
    prior_sd_scale: SdScale = None,
    seed: Seed = None,
    draws: Draws = None,
    engine: Engine = "stan",
    cores: Cores = None,
) -> None:
    """Fit every model, and name the species on which they disagree."""
    _run("compare", **locals())


def call_api(name: str, read: SurveyReader, **options: Any) -> Any:
    """Call it with progress shown. Options are named as its arguments are, but for the priors."""
    import occstan
    from occstan.results.plan import SamplingWarning, logger

    scales = {field: options.pop(key) for key, field in PRIOR_OPTIONS.items()}
    priors = {field: scale for field, scale in scales.items() if scale is not None}
    progress = logging.StreamHandler()
    logger.addHandler(progress)
    logger.setLevel(logging.INFO)
    try:
        # The printed result has these warnings, in their place.
        with warnings.catch_warnings(action="ignore", category=SamplingWarning):
            return getattr(occstan, name)(read(), priors=priors or None, **options)
    finally:
        logger.removeHandler(progress)


def _run(name: str, out: Path, **options: Any) -> None:
    result = call_api(name, out=out, **options)
    seed = f" (seed {result.seed})" if hasattr(result, "seed") else ""
    typer.echo(f"{result}\n\nSaved in {out}{seed}. Open {out / 'report.html'}")

"""`occstan predict`: probabilities at new covariate values, from a saved fit."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from occstan.errors import InputError

commands = typer.Typer()


@commands.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved fit or comparison.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A table of covariate values.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    process: Annotated[str, typer.Option(metavar="occupancy|detection")] = "occupancy",
    species: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this species; can be repeated.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="As for fit.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="As for fit.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="As for fit.")] = None,
) -> None:
    """Predict occupancy or detection at new rows, with 95% intervals."""
    import pandas as pd

    import occstan
    from occstan.files import write_csv
    from occstan.posterior.predictions import choose_species, require_few_predictions
    from occstan.readers.cells import Locale
    from occstan.readers.tables import read_table
    from occstan.results.predicts import Predicts

    _require_replaceable(out, new)
    result = occstan.load(folder)
    table = read_table(new, locale=Locale(encoding, decimal, dates))
    if isinstance(result, Predicts):
        predictions = result.predict(table, process, species=species)
    elif isinstance(result, occstan.Comparison):
        chosen = choose_species(list(result.survey.species.index), species)
        require_few_predictions(len(table) * len(chosen) * len(result.fits))
        by_model = {
            name: fit.predict(table, process, species=species) for name, fit in result.fits.items()
        }
        predictions = pd.concat(by_model).rename(columns={"model": "model_given"})
        predictions.insert(len(table.columns), "model", predictions.index.get_level_values(0))
    else:
        raise InputError(f"{folder} holds no fit. Give the --out of `occstan fit` or `compare`.")
    write_csv(predictions, out)
    typer.echo(f"Wrote {len(predictions):,} predictions of {process} to {out}.")
    if blank := predictions["estimate"].isna().sum():
        typer.echo(f"{blank:,} are blank: their maximum-likelihood estimate is on the boundary.")


def _require_replaceable(out: Path, new: Path) -> None:
    """Only earlier predictions are ever overwritten."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"Predictions are written as CSV, so --out must end in .csv, not {out}.")
    if not out.exists():
        return
    try:
        with out.open("rb") as file:
            is_predictions = file.readline().rstrip().endswith(b",species,estimate,lower,upper")
        is_replaceable = is_predictions and not out.samefile(new)
    except OSError:
        is_replaceable = False
    if not is_replaceable:
        raise InputError(f"{out} exists, and is not earlier predictions. Choose another --out.")

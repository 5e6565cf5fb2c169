"""`occstan predict`: probabilities at new covariate values, from a saved fit."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from occstan.cli.options import option
from occstan.errors import InputError
from occstan.words import count

commands = typer.Typer()
HEADINGS = (b",estimate,lower,upper,outside", b",species,estimate,lower,upper")


@commands.command()
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved fit or comparison.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A table of covariate values.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    process: Annotated[str, typer.Option(metavar="occupancy|detection")] = "occupancy",
    species: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this species; can be repeated.")
    ] = None,
    richness: Annotated[
        bool, typer.Option("--richness", help="The expected number of species, in place of each.")
    ] = False,
    group: Annotated[
        str | None, option("COLUMN", "Also the richness of each group in the species table.")
    ] = None,
    coordinates: Annotated[
        str | None, option("X,Y", "Two columns of NEW, to draw a map beside --out.")
    ] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="As for fit.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="As for fit.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="As for fit.")] = None,
) -> None:
    """Predict occupancy, detection or richness at new rows, with 95% intervals."""
    import numpy as np

    from occstan import Comparison, Fit, MleFit, Selection, load
    from occstan.files import write_csv
    from occstan.model.coordinates import two_names
    from occstan.readers.cells import Locale
    from occstan.readers.tables import read_table
    from occstan.results.maps import read_places, require_few_maps, save_map

    _require_replaceable(out, new)
    result = load(folder)
    if not isinstance(result, Fit | MleFit | Comparison | Selection):
        raise InputError(f"{folder} holds no fit. Give the --out of `occstan fit` or `compare`.")
    table = read_table(new, locale=Locale(encoding, decimal, dates))
    image = out.with_name(f"{out.stem}-map.png")
    if coordinates:
        places = read_places(table, two_names(coordinates))
        models = len(result.fits) if isinstance(result, Comparison) else 1
        require_few_maps(models * (1 if richness else len(species or result.survey.species)))
        if image.exists() and not out.exists():
            raise InputError(f"{image} exists, and would be lost. Choose another --out.")
    predictions = result.predict(table, process, species=species, richness=richness, group=group)
    write_csv(predictions, out)
    what = "richness" if richness else process
    typer.echo(f"Wrote {count(len(predictions), 'prediction')} of {what} to {out}.")
    if coordinates:
        numbers = {table.need(n): np.resize(places[n], len(predictions)) for n in places.columns}
        save_map(predictions.assign(**numbers), coordinates, image)
        typer.echo(f"The map is {image}.")
    if outside := predictions["outside"].sum():
        typer.echo(f"Marked as outside the range of the surveyed covariates: {outside:,}.")
    if blank := predictions["estimate"].isna().sum():
        typer.echo(f"{blank:,} are blank: never detected, or with an estimate on the boundary.")


def _require_replaceable(out: Path, new: Path) -> None:
    """Only earlier predictions are ever overwritten."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"Predictions are written as CSV, so --out must end in .csv, not {out}.")
    if not out.exists():
        return
    try:
        with out.open("rb") as file:
            is_predictions = file.readline().rstrip().endswith(HEADINGS)
        is_replaceable = is_predictions and not out.samefile(new)
    except OSError:
        is_replaceable = False
    if not is_replaceable:
        raise InputError(f"{out} exists, and is not earlier predictions. Choose another --out.")

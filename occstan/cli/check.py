"""`occstan check`: show how a survey's files are understood."""

import typer

from occstan.cli.options import SurveyReader, reads_survey

commands = typer.Typer()


@commands.command()
@reads_survey
def check(read: SurveyReader) -> None:
    """Read a survey and print what was understood. Fits nothing."""
    from occstan.survey.describe import describe

    typer.echo(describe(read()))

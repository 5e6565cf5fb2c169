"""`occstan setup` and `occstan example`: getting started."""

from pathlib import Path
from typing import Annotated

import typer

from occstan.errors import InputError
from occstan.files import atomic, shipped

commands = typer.Typer()


@commands.command()
def setup(
    jags: Annotated[bool, typer.Option("--jags", help="Get JAGS ready too.")] = False,
) -> None:
    """Build the models ahead of time, unless they came built, and print what is in use."""
    from occstan.inference import engines
    from occstan.inference.launch import PROGRAMS
    from occstan.inference.toolchain import bundled
    from occstan.inference.toolchain.build import program
    from occstan.inference.toolchain.cache import cache_folder
    from occstan.inference.toolchain.cmdstan import find_toolchain

    engines.prepare("stan", PROGRAMS)
    in_use: dict[str, object] = {"cache": cache_folder()}
    if bundle := bundled.in_use():
        in_use["CmdStan"] = bundle.version
        in_use["compiler"] = f"not needed: the models came built for {bundle.cpu}"
    else:
        toolchain = find_toolchain()
        in_use["CmdStan"] = f"{toolchain.version}, in {toolchain.cmdstan}"
        in_use["compiler"] = toolchain.compiler[0]
    in_use |= {name: program(name) for name in PROGRAMS}
    if jags:
        engines.prepare("jags", PROGRAMS)
        in_use["JAGS"] = engines.versions("jags")["jags"]
    for name, value in in_use.items():
        typer.echo(f"{name:9} {value}")


@commands.command()
def example(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a simulated survey and some study files to try."""
    source = shipped("example")
    files = {path.relative_to(source): path for path in source.rglob("*.*")}
    files |= {Path(name): shipped("experiments") / name for name in ("quick.toml", "paper.toml")}
    for name, path in files.items():
        there = folder / name
        if there.exists() and not (there.is_file() and there.read_bytes() == path.read_bytes()):
            raise InputError(f"{there} exists already, and would be lost. Choose another folder.")
    for name, path in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(path.read_bytes())
    typer.echo(
        f"Wrote the example to {folder}. In that folder, try:\n"
        "  occstan compare detections.csv --sites sites.csv --treatment treated --out results\n"
        "  occstan study study.toml --out study"
    )

"""`python -m experiments.verdicts`: how often the report's sentences are true.

Surveys go through `read_survey` and `fit` or `compare` as a user's would, and what is scored is the
text that a user reads. Each finished survey is added to `surveys.csv`, so a stopped run resumes.
"""

import re
import secrets
import warnings
import zlib
from concurrent.futures import as_completed
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer

import occstan
from experiments import known_truth as truth
from experiments.known_truth import Scenario, arms
from experiments.running import run_command, show
from occstan.errors import InputError
from occstan.files import write_csv
from occstan.inference import engines
from occstan.inference.launch import PROGRAMS
from occstan.progress import progress_bar
from occstan.study.clock import cpu_seconds
from occstan.study.workers import open_workers

MOST_FALSE_CLAIMS, MOST_WARNINGS, LEAST_AGREEMENT = 0.08, 0.1, 0.98
KEY = ["case", "number", "seed", "draws"]


class Case(NamedTuple):
    """Attributes:
    call: `compare` where the other models add to what is scored. The verdict is the MSOM's.
    fits: the model is the true one, so any warning is a false alarm.
    cause: what a sentence should name, where it is not.
    only_power: it is held to no limit, so needs fewer surveys.
    """

    scenario: Scenario
    call: str = "fit"
    fits: bool = True
    cause: str = ""
    only_power: bool = False


CASES = {
    "no effect": Case(Scenario()),
    "real effect": Case(Scenario(effect=1), "compare"),
    "unequal arms": Case(Scenario(arms(3, 60))),
    "long checklist": Case(Scenario(arms(6, 40), species=80, occupancy=(-6, 3))),
    "sparse": Case(Scenario(arms(3, 3), species=20, visits=2, occupancy=(-1.5, 2))),
    "plots": Case(Scenario(truth.in_plots)),
    "before and after": Case(Scenario(truth.before_and_after, species=8)),
    "hiding": Case(Scenario(hiding=1), "compare", False, "detect"),
    "confounder": Case(Scenario(truth.confounded), "fit", False, "height"),
    "unused site covariate": Case(Scenario(truth.on_a_slope), "fit", False, "Adding height", True),
    "unused visit covariate": Case(Scenario(wind=0.7), "fit", False, "Adding wind", True),
    "patchy detection": Case(
        Scenario(visits=6, patchiness=1), "fit", False, "Adding (1 | site)", True
    ),
}


def score(name: str, number: int, seed: int, draws: int, twice: bool = False) -> dict:
    case, started = CASES[name], cpu_seconds()
    rng = np.random.default_rng([seed, zlib.crc32(name.encode()), number])
    survey = occstan.read_survey(**case.scenario.simulate(rng))
    options = {"treatment": "treated", "draws": draws or None, "cores": 1, "progress": False}
    with warnings.catch_warnings(action="ignore"):
        result, *others = (
            getattr(occstan, case.call)(survey, seed=int(each), **options)
            for each in rng.integers(2**31, size=1 + twice)
        )
    headline, cautions = result.findings[0], result.warnings
    verdict, effect = result.verdict["conclusion"].item(), case.scenario.effect
    true = "more" if effect > 0 else "fewer" if effect < 0 else "unclear"
    is_named = bool(case.cause) and case.cause in headline
    row = {
        "claim": verdict != "unclear",
        "false_claim": verdict not in ("unclear", true) and not is_named,
        "warning": bool(cautions),
        "failed_check": len(result.misfit) > 0,
        "unsettled": any("The tables mark" in text for text in cautions),
        "names_cause": is_named or any(case.cause in text for text in cautions if case.cause),
    }
    for other in others:
        row["seeds_agree"] = agree(result, other) and agree(other, result)
    labels = dict(zip(KEY, (name, number, seed, draws), strict=True))
    return labels | {k: 1 * v for k, v in row.items()} | {"cpu_seconds": cpu_seconds() - started}


def agree(result, other) -> bool:
    """Whether the other seed reaches every conclusion that this one's findings state as firm."""
    headline, *sentences = result.findings
    verdict = other.verdict["conclusion"].item()
    if headline.startswith("Treated sites hold") and f"hold {verdict}" not in headline:
        return False
    reached = other.conclusions.groupby("species")["conclusion"].agg(set)
    return all(
        reached[species] == {said[1].lower()}
        for sentence in sentences
        if (said := re.match("(Helped|Harmed)", sentence))
        for species in re.findall(r"sp\d+", sentence)
    )


def summarise(scored: pd.DataFrame) -> pd.DataFrame:
    """Each case's shares, and whether they are within the limits."""
    cases = scored.drop(columns=KEY[1:]).groupby("case", sort=False)
    table = cases.mean().assign(surveys=cases.size())
    facts = pd.DataFrame([CASES[name] for name in table.index], table.index)
    misses = (table["false_claim"] > MOST_FALSE_CLAIMS) & ~facts["only_power"]
    misses |= (table["warning"] > MOST_WARNINGS) & facts["fits"]
    misses |= table.get("seeds_agree", 1) < LEAST_AGREEMENT
    return table.assign(within_limits=~misses).reset_index()


def main(
    case: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(CASES)}. [default: all]")
    ] = None,
    surveys: Annotated[int, typer.Option(min=1, help="Of each case.")] = 200,
    power_surveys: Annotated[int, typer.Option(min=1, help="Where only power is scored.")] = 50,
    twice: Annotated[int, typer.Option(min=0, help="Real effects fitted with two seeds.")] = 100,
    draws: Annotated[int, typer.Option(min=0, help="[default: as for users]")] = 0,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: fresh, or as in OUT]")] = None,
    workers: Annotated[int | None, typer.Option(help="[default: one for each core]")] = None,
    out: Path = Path("runs/verdicts"),
) -> None:
    """Score the sentences against known truth. Exits 1 if any share is past its limit."""
    if unknown := set(case or ()) - set(CASES):
        raise InputError(f"There is no case {min(unknown)}. Choose from {', '.join(CASES)}.")
    engines.prepare("stan", PROGRAMS)
    path = out / "surveys.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    if seed is None:
        seed = rows[-1]["seed"] if rows else secrets.randbelow(2**30)
    wanted = [
        (name, number, seed, draws)
        for number in range(max(surveys, power_surveys))
        for name in case or CASES
        if number < (power_surveys if CASES[name].only_power else surveys)
    ]
    done = {tuple(row[name] for name in KEY) for row in rows}
    left = [each for each in wanted if each not in done]
    with open_workers(workers) as pool, progress_bar("Surveys", len(left)) as advance:
        futures = [
            pool.submit(score, *each, each[0] == "real effect" and each[1] < twice) for each in left
        ]
        for future in as_completed(futures):
            rows.append(future.result())
            write_csv(pd.DataFrame(rows), path)
            advance(1)
    write_csv(
        table := summarise(pd.DataFrame(wanted, columns=KEY).merge(pd.DataFrame(rows))),
        out / "shares.csv",
    )
    show(table)
    print(f"Seed {seed}. Each survey's row is in {path}.")
    raise typer.Exit(int(not table["within_limits"].all()))


if __name__ == "__main__":
    run_command(main)

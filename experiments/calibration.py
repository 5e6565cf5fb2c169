"""Do the risks that `compare --calibrate` states match the real ones?

For each true community, the real risks come from many surveys of it. The stated ones come from a
few pilot surveys, each fitted and calibrated as a user's would be, with no sight of the truth.

    python -m experiments.calibration --out runs/calibration
"""

from collections import Counter
from pathlib import Path

import loky
import pandas as pd

import occstan
from experiments.running import as_survey, run_command, show
from occstan.files import write_csv
from occstan.model.model import MODELS
from occstan.planning.calibration import measure_risks, surveys_like
from occstan.planning.communities import Pilot
from occstan.planning.surveys import Fitter, Task, open_fitter
from occstan.report.trust import COMMUNITIES, QUESTIONS, answers
from occstan.study.settings import read_study
from occstan.study.simulate import Cell

ALIKE = {"occupancy": {"mean": -1, "sd": 1.5}, "detection": {"mean": -0.75, "sd": 0.5}}
HELPED, HARMED = ({"effect": {"mean": mean, "sd": 0.5}} for mean in (1.5, -1.5))
TRUTHS = [
    {"name": "alike", **ALIKE, "effect": {"mean": 1, "sd": 0.5}},
    {
        "name": "harmed minority",
        "groups": [
            {"name": "helped", "share": 0.84, **ALIKE, **HELPED},
            {"name": "harmed", "share": 0.16, **ALIKE, **HARMED},
        ],
    },
]
DESIGN = {"species": 25, "sites": 20, "visits": 3}
RISK = ["subset", "metric", "model"]


def real_risks(cell: Cell, numbers: range, fit: Fitter) -> pd.DataFrame:
    tasks = (Task({"community": "real"}, n, cell.draw(n), MODELS) for n in numbers)
    return measure_risks(fit(tasks, len(numbers)))


def stated_risks(cell: Cell, number: int, replicates: int, fit: Fitter) -> pd.DataFrame:
    survey = cell.draw(number)
    pilot = Pilot.of(occstan.fit(as_survey(survey), treatment="treated", seed=survey.seed))
    rows = fit(surveys_like(pilot, replicates), replicates * len(COMMUNITIES))
    return measure_risks(rows).assign(pilot=number)


def set_side_by_side(real: pd.DataFrame, stated: pd.DataFrame) -> pd.DataFrame:
    """The real value beside the mean of what pilots stated, and the sd between pilots."""
    table = real.set_index(RISK)[["value", "mcse"]].set_axis(["real", "real_mcse"], axis=1)
    for name in COMMUNITIES:
        values = stated[stated["community"] == name].groupby(RISK)["value"]
        table[name], table[f"{name}_se"], table[f"{name}_sd"] = (
            values.mean(),
            values.sem(),
            values.std(),
        )
    return table.reset_index()


def judge_advice(real: pd.DataFrame, stated: pd.DataFrame) -> Counter[str]:
    """Count, over pilots and questions, how the models advised stand to the truly best."""
    verdicts = Counter[str]()
    for _, risks in stated.groupby("pilot"):
        for answer in answers(risks):
            asked = (real["subset"] == answer.subset) & (real["metric"] == answer.metric)
            best, advised = set(real.loc[asked & real["best"], "model"]), set(answer.safe)
            if len(advised) in (0, risks["model"].nunique()):
                verdicts["no model named"] += 1
            elif advised & best:
                verdicts["only the best" if advised <= best else "the best and another"] += 1
            else:
                verdicts["not the best"] += 1
    return verdicts


def main(
    out: Path = Path("runs/calibration"),
    pilots: int = 10,
    replicates: int = 16,
    surveys: int = 150,
    seed: int = 1,
    workers: int | None = None,
) -> None:
    """Set the risks stated by PILOTS calibrations of REPLICATES beside those of SURVEYS."""
    study, _ = read_study({"seed": seed, "replicates": 1, "design": DESIGN, "community": TRUTHS})
    tables, each_pilot, verdicts = {}, {}, Counter[str]()
    like = study.cells[0].draw(0).model
    with open_fitter(like, MODELS, workers or loky.cpu_count()) as fit:
        for cell in study.cells:
            real = real_risks(cell, range(pilots + 1, pilots + 1 + surveys), fit)
            stated = pd.concat(stated_risks(cell, n + 1, replicates, fit) for n in range(pilots))
            tables[cell.scenario.name] = set_side_by_side(real, stated)
            each_pilot[cell.scenario.name] = pd.concat([real, stated])
            verdicts += judge_advice(real, stated)
    table, risks = (pd.concat(x, names=["truth"]).reset_index(0) for x in (tables, each_pilot))
    write_csv(table, out / "calibration.csv")
    write_csv(risks, out / "risks.csv")
    asked = table.set_index(["subset", "metric"]).index.isin(QUESTIONS)
    show(table[asked | ((table["metric"] == "coverage") & (table["subset"] == "detected"))])
    print("The advice named:", dict(verdicts))


if __name__ == "__main__":
    run_command(main)

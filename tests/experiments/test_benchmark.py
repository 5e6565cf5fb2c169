from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from experiments.benchmark import efficiency, study_cost
from experiments.benchmark.table import ratio_table
from occstan.inference import engines


@pytest.mark.parametrize("power", [0, 1])
def test_the_sample_estimates_the_total_and_its_own_error(power):
    rng = np.random.default_rng(1)
    sizes = rng.uniform(1, 50, 200)
    values = (3 + sizes) * rng.uniform(0.5, 1.5, 200)
    estimates = []
    for _ in range(400):
        picks = study_cost.stratified_sample(sizes, sizes**power, 5, 3, 100, rng)
        table = pd.DataFrame([asdict(pick) | {"value": values[pick.unit]} for pick in picks])
        estimates.append(study_cost.estimate_total(table, "value"))
    totals, errors = np.transpose(estimates)
    assert abs(totals.mean() - 100 * values.sum()) < 4 * totals.std() / np.sqrt(400)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(totals.std(), rel=0.15)


@pytest.mark.parametrize("share", [0.025, 0.0625, 1])
def test_short_jags_runs_are_carried_to_the_whole_protocol(monkeypatch, share):
    spent = []

    def sample(model, data, sampler, seed):
        spent.append(2 + sampler.chains * (sampler.warmup + sampler.draws * sampler.thin) / 1000)

    monkeypatch.setattr(engines, "sample", sample)
    monkeypatch.setattr(study_cost, "cpu_seconds", lambda: sum(spent))
    cost = study_cost.jags_cost(study_cost.paper(1).cells[0], 1, "msom", share)
    assert cost["cpu_seconds"] == pytest.approx(2 + 3 * 20)


def test_ratios_are_paired_by_survey():
    runs = pd.DataFrame(
        {
            "sampler": ["occstan", "spOccupancy", "spOccupancy", "occstan"],
            "number": [0, 0, 1, 1],
            "worst_ess": [1000, 200, 50, 400],
            "cpu_seconds": [0.5, 1, 1, 0.2],
        }
    ).assign(part="sizes", case="small", divergences=0)
    table = ratio_table(runs).set_index("quantity")
    ratio = table.loc["worst ESS/s, occstan / spOccupancy"]
    assert ratio[["value", "low", "high"]].tolist() == pytest.approx([20, 10, 40])
    assert "worst ESS/s, spOccupancy (ESS under 100: rough)" in table.index


def test_each_size_is_the_cell_that_its_name_says():
    for name, size in efficiency.SIZES.items():
        cell = efficiency.size_cell(size, seed=1)
        assert name == f"{cell.species} species, {cell.sites} x {cell.visits}"

"""Settings for a sampler."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from occstan.model.model import Model

Engine = Literal["stan", "jags"]
# The significant digits of each draw that Stan prints.
DIGITS = 5


class Sampler(BaseModel):
    """How long and how carefully to sample. `draws` are those kept from each chain.

    Attributes:
        warmup: iterations before the first draw: Stan's warm-up, or JAGS's burn-in.
        thin: iterations for each draw kept.
        adapt_delta: Stan's target acceptance rate; higher is slower and more careful.
        max_depth: Stan takes at most 2 ** this steps for a draw.
        timeout: seconds after which a run is stopped and fails.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    engine: Engine = "stan"
    chains: int = Field(default=4, ge=2, le=64)
    warmup: int = Field(default=100, ge=20)
    draws: int = Field(default=2000, ge=20)
    thin: int = Field(default=1, ge=1)
    adapt_delta: float = Field(default=0.8, ge=0.1, lt=1)
    max_depth: int = Field(default=10, ge=3, le=15)
    timeout: float | None = Field(default=None, gt=0)

    @property
    def iterations(self) -> int:
        return self.chains * (self.warmup + self.draws * self.thin)

    def but(self, **changes: float) -> Self:
        return self.model_copy(update=changes)

    def for_model(self, model: Model) -> Self:
        if self.engine != "stan" or not learns_scales(model):
            return self
        return self.but(warmup=max(self.warmup, 100), max_depth=max(self.max_depth, 8))


def learns_scales(model: Model) -> bool:
    """Whether Stan must learn the scale of some parameters, and may need more steps."""
    return bool(model.random or model.extras)


def next_seed(seed: int, *purpose: int) -> int:
    """A seed for a further run, unrelated to `seed` and to those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1)[0])


FIT_SAMPLERS: dict[Engine, Sampler] = {
    "stan": Sampler(),
    # The published protocol: 20,000 iterations, 4,000 of them burn-in, thinned by 10.
    "jags": Sampler(engine="jags", chains=3, warmup=4000, draws=1600, thin=10),
}
STUDY_SAMPLERS: dict[Engine, Sampler] = {
    "stan": Sampler(chains=3, warmup=25, draws=170, max_depth=6),
    "jags": FIT_SAMPLERS["jags"],
}

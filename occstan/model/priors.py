"""The priors. They reach Stan as data, so changing them needs no rebuild."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

# Outside these a prior is a point or flat on the logit scale, and the arithmetic overflows.
Scale = Annotated[float, Field(ge=0.001, le=1000)]


class Priors(BaseModel):
    """Scales on the logit scale, for standardised covariates.

    Attributes:
        coefficient_sd: each coefficient that is not pooled is Normal(0, this).
        mean_sd: each community mean is Normal(0, this).
        sd_scale: each community standard deviation is half-Cauchy(0, this).
        random_sd_scale: each standard deviation of a random effect is half-Normal(0, this).
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    coefficient_sd: Scale = 2.25
    mean_sd: Scale = 2.25
    sd_scale: Scale = 2.25
    random_sd_scale: Scale = 1.5

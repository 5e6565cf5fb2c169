"""The priors. They reach Stan as data, so changing them needs no rebuild."""

from pydantic import BaseModel, ConfigDict, Field


class Priors(BaseModel):
    """Scales on the logit scale, for standardised covariates.

    Attributes:
        coefficient_sd: each coefficient that is not pooled is Normal(0, this).
        mean_sd: each community mean is Normal(0, this).
        sd_scale: each community standard deviation is half-Cauchy(0, this).
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    coefficient_sd: float = Field(default=2.25, gt=0)
    mean_sd: float = Field(default=2.25, gt=0)
    sd_scale: float = Field(default=2.25, gt=0)

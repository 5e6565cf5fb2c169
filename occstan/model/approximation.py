"""A quick normal approximation to the posterior, from which Stan takes its coordinates.

It only decides how fast Stan samples. The posterior is exact however rough this is.
"""

from dataclasses import dataclass

import numpy as np

from occstan.model.design import Array
from occstan.model.information import score_and_information
from occstan.model.model import Model
from occstan.model.statistics import Statistics

STEPS = 6
T=dict(info=1,cross=3,mus=1.,us=1.,joint=1,lift=0.)
LONGEST_STEP = 1.0
GRID = np.geomspace(0.02, 20, 40)


@dataclass(frozen=True, eq=False)
class Approximation:
    information: Array
    pull: Array
    mixing: Array
    mu_centre: Array
    mu_spread: Array
    sigma_centre: Array
    sigma_spread: Array


def approximate(model: Model, statistics: Statistics, steps: int = STEPS) -> Approximation:
    priors, pooled = model.priors, model.pooled
    species, size = statistics.linear.shape
    shares = np.eye(model.sigma_index.max(initial=-1) + 1)[model.sigma_index]
    mode = np.zeros((species, size))
    mu, sd = np.zeros(size), np.where(pooled, min(1, priors.sd_scale), priors.coefficient_sd)
    grid = GRID * min(1, priors.sd_scale)
    log_prior = np.log(grid / (1 + (grid / priors.sd_scale) ** 2))[:, None]
    mu_sd = u = u_sd = np.zeros(0)
    for _ in range(steps):
        score, full = score_and_information(statistics, mode)
        covariance = np.linalg.inv(full + np.diag(sd**-2.0))
        step = (covariance @ (score - (mode - mu) / sd**2)[..., None])[..., 0]
        mode = mode + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / LONGEST_STEP, 1)
        variance = np.diagonal(covariance, axis1=1, axis2=2)
        information = T['info']*np.maximum(1 / variance - 1 / sd**2, 0)
        pull = mode * (information+1/sd**2) - mu / sd**2
        if pooled.any():
            i, h = information[:, pooled], pull[:, pooled]
            shrink = 1 / (1 + grid[:, None, None] ** 2 * i)
            precision = priors.mean_sd**-2 + (i * shrink).sum(axis=1)
            total = (h * shrink).sum(axis=1)
            evidence = 0.5 * (
                (np.log(shrink) + grid[:, None, None] ** 2 * h**2 * shrink).sum(axis=1)
                + total**2 / precision
                - np.log(precision)
            )
            weight = evidence @ shares + log_prior
            weight = np.exp(weight - weight.max(axis=0))
            weight /= weight.sum(axis=0)
            u = np.arcsinh(grid) @ weight
            u_sd = np.sqrt(np.maximum(np.arcsinh(grid) ** 2 @ weight - u**2, 0) + 0.05**2)
            weight = weight @ shares.T
            mu[pooled] = (weight * total / precision).sum(axis=0)
            mu_sd = np.sqrt((weight / precision).sum(axis=0))
            last=sd.copy(); sd[pooled] = shares @ np.sinh(u+T['lift']*u_sd)
    spread = np.sqrt(variance)
    values, vectors = np.linalg.eigh((covariance / spread[:, :, None] / spread[:, None, :]).mean(axis=0))
    root=np.diag(mu_sd)
    if pooled.any() and T['joint']:
        pm=(np.diag(species/last**2)-covariance.sum(0)/np.outer(last**2,last**2))[np.ix_(pooled,pooled)]+np.eye(pooled.sum())/priors.mean_sd**2
        root=np.linalg.cholesky(np.linalg.inv(pm)).T
    return Approximation(information, pull, vectors * np.sqrt(values) @ vectors.T, mu[pooled], root*T['mus'], u, T['us']*np.where(u<T['cross']*u_sd,np.hypot(u,u_sd),u_sd))

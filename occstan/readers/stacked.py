"""Years that were stacked as sites of their own, as by `--column site=site,year`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from occstan.readers.columns import words
from occstan.readers.season_signs import LOOKS_LIKE_SEASON, SEASON_WORDS
from occstan.readers.seasons import time_order
from occstan.survey.names import natural_order
from occstan.survey.survey import Survey


def unstacked(survey: Survey) -> Survey:
    """The same records as sites in several seasons, if a season is a part of every site's name."""
    names = [name.split("/") for name in survey.sites.index]
    for column, values in survey.sites.items() if not survey.seasons else ():
        seasons = values.astype("str").str.removesuffix(".0")
        named = SEASON_WORDS.intersection(words(str(column)))
        if not (named or seasons.str.lower().str.fullmatch(LOOKS_LIKE_SEASON).all()):
            continue
        for place in range(min(map(len, names))):
            if [parts[place] for parts in names] == list(seasons):
                sites = ["/".join(parts[:place] + parts[place + 1 :]) for parts in names]
                if 1 < len(set(sites)) < len(sites):
                    return _in_seasons(survey, pd.Series(sites), pd.Series(list(seasons)))
    return survey


def _in_seasons(survey: Survey, site: pd.Series, season: pd.Series) -> Survey:
    """`site` and `season` are those of each stacked site."""
    sites, seasons = natural_order(site).rename("site"), time_order(list(season))
    covariates = survey.sites.drop(columns="season", errors="ignore").reset_index(drop=True)
    changes = covariates.groupby(site).nunique(dropna=False).max() > 1
    of_units = pd.DataFrame({"site": site, "season": season}).join(covariates.loc[:, changes])
    visits = of_units.iloc[survey.visit_site].reset_index(drop=True)
    visits = visits.join(survey.visits.drop(columns=["site", "season"], errors="ignore"))
    keys = ["site", "season", "visit"]
    order = np.lexsort(
        [
            seasons.get_indexer(pd.Index(visits["season"])),
            sites.get_indexer(pd.Index(visits["site"])),
        ]
    )
    note = f"The stacked sites were fitted as {len(sites):,} sites in {len(seasons):,} seasons."
    return replace(
        survey,
        sites=covariates.loc[:, ~changes]
        .set_axis(pd.Index(site))[~site.duplicated().to_numpy()]
        .loc[sites],
        visits=visits.iloc[order][[*keys, *visits.columns.drop(keys)]].reset_index(drop=True),
        detections=survey.detections[:, order],
        seasons=tuple(seasons),
        notes=(*survey.notes, note),
    )

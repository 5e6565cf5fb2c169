"""Columns of the species table in a formula, where they move the community's means."""

from dataclasses import replace

import pandas as pd

from occstan.errors import InputError
from occstan.model.collinearity import require_full_rank
from occstan.model.submodel import Submodel
from occstan.model.term import AnyVariable, Term, Trait
from occstan.model.treatment import Treatment
from occstan.survey.survey import Survey

Product = tuple[AnyVariable, ...]


def trait_table(survey: Survey) -> pd.DataFrame:
    """Under the names that a formula knows them by."""
    return survey.species.rename(columns=survey.trait_key)


def apart(product: Product, survey: Survey) -> tuple[Product, Product]:
    """The variables of sites and visits, and those of the species."""
    names = set(trait_table(survey).columns)
    traits = tuple(each for each in product if each.columns[0] in names)
    return tuple(each for each in product if each not in traits), traits


def with_traits_apart(submodel: Submodel, survey: Survey) -> Submodel:
    """Make each term that holds a trait into a `Trait` of the term that is left without it."""
    table, parts = trait_table(survey), [apart(term.variables, survey) for term in submodel.terms]
    terms = [term for term, (_, by) in zip(submodel.terms, parts, strict=True) if not by]
    traits: list[Trait] = []
    for own, by in (each for each in parts if each[1]):
        moves = next(t for t in terms if sorted(t.variables, key=str) == sorted(own, key=str))
        values = Term(variables=by).matrix(table, {})
        traits.append(Trait(moves=moves, by=Term(variables=by), values=values.tolist()))
        together = Submodel(
            submodel.process, terms=(Term(), *(each.by for each in traits if each.moves == moves))
        )
        if together.width >= len(table):
            raise InputError(
                f"With {traits[-1].term.name}, the community has {together.width} means for only "
                f"{len(table)} species. Drop it, or merge some of its levels."
            )
        require_full_rank(together, together.encode(table).matrix)
    return replace(submodel, terms=tuple(terms), traits=tuple(traits))


def with_baseline_traits(occupancy: Submodel, treatment: Treatment) -> Submodel:
    """A trait of the response moves the baselines too, or what they keep out would leak into it."""
    added = [
        Trait(moves=term, by=trait.by, values=trait.values)
        for trait in occupancy.traits
        for term in occupancy.terms
        if term.is_baseline and trait.moves.variables == (treatment.variable,)
    ]
    return replace(occupancy, traits=(*occupancy.traits, *added))

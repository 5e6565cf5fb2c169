"""From a formula's text to its terms, each a product of variables."""

import ast
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from occstan.errors import InputError
from occstan.survey.expressions import PLACEHOLDER, QUOTED, Masked, quote

MAX_TERMS = 100
MAX_DEGREE = 6
# Expanding a*b*c*... takes exponential time, so its size is bounded before it starts.
MAX_EXPANSION = 5000
_NAME = r"\s*_column\d+_\s*"
RANDOM = re.compile(rf"(^|[~+])\s*\(\s*1\s*\|({_NAME}(?:[:/]{_NAME})*)\)(?=\s*(?:[-+]|$))")


class Part(NamedTuple):
    """One variable of a term: a quoted column, or a transform such as log(`area`)."""

    expression: str
    is_factor: bool = False
    is_shared: bool = False


class Parsed(NamedTuple):
    """The terms but for the intercept, and the columns that group the rows of each random term.

    A power repeats its variable: x**2 is (x, x).
    """

    terms: list[tuple[Part, ...]]
    random: list[tuple[str, ...]]


def parse_formula(formula: str, columns: Sequence[str], species: Iterable[str]) -> Parsed:
    if not isinstance(formula, str):
        raise InputError(f"A formula is text, such as '~ 1' or '~ elevation', not {formula!r}.")
    if re.fullmatch(r"\s*~?\s*1\s*", formula):  # Spares studies the import of formulaic.
        return Parsed([], [])
    if "~" in re.sub(QUOTED, "column", formula).strip()[1:]:
        raise InputError(f"{formula!r} must have nothing before its ~, as in '~ elevation'.")
    masked = Masked(formula, columns, species)
    random = [each for match in RANDOM.finditer(masked.text) for each in _nested(match[2], masked)]
    text = RANDOM.sub(r"\g<1>1", masked.text)
    if "|" in text:
        raise InputError(
            f"Cannot read the random effect in {formula!r}. Only intercepts can be random: add "
            "each with +, as in '~ elevation + (1 | plot)' or '~ (1 | block/plot)'."
        )
    # Accept the spellings of R and NumPy too.
    text = re.sub(r"\b(np|as)\.(?=\w+\()", "", text).replace("^", "**")
    return Parsed(_terms(text, masked, formula), list(dict.fromkeys(random)))


def _nested(grouping: str, masked: Masked) -> list[tuple[str, ...]]:
    """block/plot is block, and plot within block."""
    names = [[masked.restore(n.strip()) for n in part.split(":")] for part in grouping.split("/")]
    return [tuple(dict.fromkeys(each)) for each in itertools.accumulate(names)]


def _terms(text: str, masked: Masked, formula: str) -> list[tuple[Part, ...]]:
    terms: list[tuple[Part, ...]] = []
    written: dict[tuple[Part, ...], str] = {}
    for factors in _expand(text, masked, formula):
        choices = [_products(masked.parse(factor), masked) for factor in factors]
        for product in itertools.islice(itertools.product(*choices), MAX_TERMS + 1):
            terms.append(sum(product, ()))
            name = masked.restore(":".join(factors))
            key = tuple(sorted(part._replace(is_shared=False) for part in terms[-1]))
            if (earlier := written.setdefault(key, name)) != name:
                raise InputError(
                    f"The term {name} is collinear with {earlier}: once standardised, they are "
                    "the same. Drop one of them."
                )
    if len(terms) > MAX_TERMS or any(len(term) > MAX_DEGREE for term in terms):
        raise too_many_terms()
    return terms


def too_many_terms() -> InputError:
    return InputError(
        f"A formula can have at most {MAX_TERMS} terms, each a product of at most {MAX_DEGREE} "
        "variables. Drop some covariates, powers or interactions."
    )


def _expand(text: str, masked: Masked, formula: str) -> list[list[str]]:
    """Apply the formula's operators (+, *, :, / and so on), leaving each factor as text."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    try:
        _count_terms(DefaultFormulaParser().get_ast(text), masked)
        terms: Any = Formula(text)
    except RecursionError:
        raise too_many_terms() from None
    except (FormulaicError, SyntaxError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"Cannot read the formula {formula!r}. Write it like '~ habitat + I(elevation**2)'."
        ) from None
    factors = [[factor.expr for factor in term.factors] for term in terms]
    if ["1"] not in factors:
        raise InputError(f"{formula!r} has no intercept, which every model needs. Drop -1 or 0.")
    return [term for term in factors if term != ["1"]]


def _count_terms(node: Any, masked: Masked) -> int:
    """An upper bound on the terms that formulaic forms from this part of its tree."""
    if not hasattr(node, "operator"):
        return 1
    counts = [_count_terms(argument, masked) for argument in node.args]
    match node.operator.symbol:
        case "**" if counts[0] == 1:
            # Formula algebra would reduce this to the covariate itself, without a word.
            base = "x" if hasattr(node.args[0], "operator") else node.args[0]
            power = masked.restore(f"{base}**{node.args[1]}")
            raise InputError(f"In a formula, write a power inside I(), as in I({power}).")
        case "*" | ":" if not hasattr(node.args[0], "operator") and node.args[0] == node.args[1]:
            square = masked.restore(f"{node.args[0]}**2")
            raise InputError(f"In a formula, write a square inside I(), as in I({square}).")
        case "**":
            count = counts[0] ** min(int(str(node.args[1])), 64)
        case ":":
            count = counts[0] * counts[1]
        case "*":
            count = counts[0] * counts[1] + sum(counts)
        case _:
            count = sum(counts)
    if count > MAX_EXPANSION:
        raise too_many_terms()
    return count


def _products(node: ast.expr, masked: Masked) -> list[tuple[Part, ...]]:
    """The products that a factor stands for: one, or for poly(x, n) each power up to n."""
    match node:
        case ast.Call(func=ast.Name(id="shared"), args=[inner], keywords=[]):
            if isinstance(inner, ast.BinOp) and not isinstance(inner.op, ast.Pow):
                raise InputError(
                    f"{masked.restore(node)} could mean two things. Write shared(a) + shared(b) "
                    "for two terms, or put arithmetic in I(), as in shared(I(a / b))."
                )
            products = _products(inner, masked)
            return [tuple(part._replace(is_shared=True) for part in each) for each in products]
        case ast.Call(func=ast.Name(id="poly"), args=[base, ast.Constant(value=int(degree))]) if (
            degree >= 1
        ):
            return [_power(base, power, masked) for power in range(1, degree + 1)]
    return [_product(node, masked)]


def _product(node: ast.expr, masked: Masked) -> tuple[Part, ...]:
    """Split powers and products into their variables, which are standardised first."""
    match node:
        case ast.Call(func=ast.Name(id="I" | "scale"), args=[inner], keywords=[]):
            return _product(inner, masked)
        case ast.Call(func=ast.Name(id="C" | "factor"), args=[ast.Name() as name], keywords=[]):
            return (Part(masked.restore(name, quote), is_factor=True),)
        case ast.BinOp(left=base, op=ast.Pow(), right=ast.Constant(int(power) | float(power))) if (
            power >= 1 and power % 1 == 0 and not _sets_origin(base)
        ):
            return _power(base, int(power), masked)
        case (
            ast.BinOp(left=inner, op=ast.Mult() | ast.Div(), right=ast.Constant() as unit)
            | ast.BinOp(left=ast.Constant() as unit, op=ast.Mult(), right=inner)
        ) if masked.calculate(unit, float) != 0:
            return _product(inner, masked)  # A change of unit changes nothing.
        case ast.BinOp(left=left, op=ast.Mult(), right=right) if all(
            PLACEHOLDER.search(ast.unparse(side)) and not _sets_origin(side)
            for side in (left, right)
        ):
            return _product(left, masked) + _product(right, masked)
    masked.calculate(node, lambda _: 1.0)  # Refuses whatever is not plain arithmetic.
    return (Part(masked.restore(node, quote)),)


def _sets_origin(node: ast.expr) -> bool:
    """Whether the user chose where this is zero, as in (day - 150)**2 or (x > 3) * (x - 3).

    Standardising such a part first would move that zero, and so fit another model.
    """
    match node:
        case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.Compare():
            return True
        case ast.BinOp(left=left, right=right):
            return _sets_origin(left) or _sets_origin(right)
    return False


def _power(base: ast.expr, power: int, masked: Masked) -> tuple[Part, ...]:
    parts = _product(base, masked)
    if len(parts) * power > MAX_DEGREE:
        raise too_many_terms()
    return parts * power

"""The arithmetic allowed inside a formula, such as `log(area + 1)`.

Nothing here calls `eval`: `calculate` walks the syntax tree and knows only the operations
listed below, so a formula, typed or stored, cannot run Python.
"""

import ast
import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from occstan.errors import InputError
from occstan.spelling import option
from occstan.survey.names import fold

MAX_CHARACTERS = 2000
MAX_DEPTH = 30

FUNCTIONS: dict[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "I": np.positive,
}
OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
QUOTED = r"`(?:[^`]|``)+`"
BARE = (
    r"(?<![\w.'\"])[^\W\d][\w.]*+(?!\s*(\(|=[^=])|['\"]|(?<=%in)%)"  # Not a function or a keyword.
)
PLACEHOLDER = re.compile(r"\b_column(\d+)_\b")


def quote(column: str) -> str:
    """Any column's name, as a formula can hold it."""
    return "`" + column.replace("`", "``") + "`"


def find_column(
    name: str, choices: Sequence[str], role: str = "covariate", species: Iterable[str] = ()
) -> str:
    """The survey's spelling of a name that the user typed, which must not be one of `species`."""
    if name in choices:
        return name
    folded = {fold(choice): choice for choice in choices}
    if fold(name) in folded:
        return folded[fold(name)]
    if fold(name) in map(fold, species):
        raise InputError(
            f"{name!r} was read as a species, so it is no {role}. If its column is not a "
            f"species, add {option('columns', {'covariate': name})}."
        )
    close = difflib.get_close_matches(fold(name), folded, n=1)
    guess = f" Did you mean {folded[close[0]]!r}?" if close else ""
    listed = ", ".join(choices) or "none; give a sites file with covariates"
    quoting = re.search(r"[-+*/:]", listed) and role == "covariate"
    raise InputError(
        f"There is no {role} {name!r}.{guess} The choices are: {listed}."
        + (" Put a name that holds - + * / or : in backticks." if quoting else "")
    )


class Masked:
    """Text whose column names are swapped for placeholders, so that any name can be parsed.

    Attributes:
        columns: the names found: in the spelling of `known`, which must then hold them all.
    """

    def __init__(
        self, text: str, known: Sequence[str] | None = None, species: Iterable[str] = ()
    ) -> None:
        if reserved := PLACEHOLDER.search(text):
            raise InputError(f"A formula cannot hold the name {reserved[0]}. Rename the column.")
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"A formula can have at most {MAX_CHARACTERS:,} characters.")
        # A name that could be read as formula syntax needs its backticks.
        bare = [name for name in known or () if re.fullmatch(r"[^\W\d][^-+*/:^~|`]*", name)]
        names = [rf"(?<![\w.]){re.escape(name)}(?![\w.]|\s*\()" for name in bare]
        pattern = "|".join([QUOTED, *sorted(names, key=len, reverse=True), BARE])
        self._known, self._species = known, species
        self.columns: list[str] = []
        self.text = re.sub(pattern, self._mask, text, flags=re.IGNORECASE)

    def _mask(self, match: re.Match[str]) -> str:
        name = match[0][1:-1].replace("``", "`") if match[0][0] == "`" else match[0]
        if name == "pi" and match[0][0] != "`" and name not in (self._known or ()):
            return name
        if self._known is not None:
            name = find_column(name, self._known, species=self._species)
        if name not in self.columns:
            self.columns.append(name)
        return f"_column{self.columns.index(name)}_"

    def restore(self, part: ast.expr | str, write: Callable[[str], str] = str) -> str:
        """Part of the text with its real names, each passed through `write`."""
        text = part if isinstance(part, str) else ast.unparse(part)
        return PLACEHOLDER.sub(lambda match: write(self.columns[int(match[1])]), text)

    def parse(self, part: str) -> ast.expr:
        try:
            tree = ast.parse(part.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"Cannot read {self.restore(part)!r} in a formula.") from None
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise InputError(f"A formula's term can nest at most {MAX_DEPTH} operations.")
        return tree

    def calculate(self, node: ast.expr, column: Callable[[str], Any]) -> Any:
        """The value of `node`, where `column` gives the numbers in a named column."""
        match node:
            case ast.Name(id=name) if PLACEHOLDER.fullmatch(name):
                return column(self.restore(name))
            case ast.Name(id="pi"):
                return np.pi
            case ast.Constant(value=int(number) | float(number)) if number < 1e300:
                return float(number)
            case ast.Call(func=ast.Name(id=name), args=operands, keywords=[]) if (
                name in FUNCTIONS and len(operands) == 1
            ):
                function = FUNCTIONS[name]
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                function, operands = OPERATORS[type(op)], [operand]
            case (
                ast.BinOp(left=left, op=op, right=right)
                | ast.Compare(left=left, ops=[op], comparators=[right])
            ) if type(op) in OPERATORS:
                function, operands = OPERATORS[type(op)], [left, right]
            case _:
                raise InputError(
                    f"A formula cannot hold {self.restore(node)!r}. It can hold covariates, "
                    "numbers, arithmetic and the functions C, poly, shared, "
                    f"{', '.join(FUNCTIONS)}."
                )
        values = [self.calculate(operand, column) for operand in operands]
        with np.errstate(all="ignore"):  # The caller names the row of a value that is not finite.
            return function(*values).astype(float)

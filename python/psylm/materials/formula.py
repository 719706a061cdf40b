"""Predictions over an item's scores, in SyntaxGym's formula language.

`(2;%a%)` is region 2 of condition a, and `(*;%a%)` is all of it. psylm also takes a
region's name for its number, and `%a%` or plain `a` for `(*;%a%)`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from psylm.errors import InputError

WHOLE = "*"
MAX_DEPTH = 100
MAX_LENGTH = 2000
TIE = 1e-9  # Far below a model's resolution, and above the rounding of a sum.
EQUAL_ABSOLUTE, EQUAL_RELATIVE = 1e-3, 1e-5

TOKEN = regex.compile(
    r"""\s*(?:
        \(\s*(?P<region>[^;()\[\]%]+?)\s*;\s*%(?P<of>[^%]+)%\s*\)
      | %(?P<quoted>[^%]+)%
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.])
      | (?P<name>\w[\w.]*)
      | (?P<symbol>[-+<>=&|()\[\]])
    )""",
    regex.VERBOSE,
)
CLOSING = {"(": ")", "[": "]"}
LEVELS = (("&", "|"), ("<", ">", "="), ("+", "-"))  # From the loosest to the tightest.


class Reference(NamedTuple):
    region: str
    condition: str


class Chain(NamedTuple):
    """Operands joined by operators of one level, read from left to right."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


Node = float | Reference | Chain


@dataclass(frozen=True)
class Formula:
    tree: Node

    @property
    def is_prediction(self) -> bool:
        """Whether it is true or false, rather than a number."""
        return _is_claim(self.tree)

    @property
    def chance(self) -> float | None:
        """How often it holds if its conditions do not differ. That is known only of
        one inequality whose conditions cancel, such as `a - b > c - d`."""
        tree = self.tree
        if not isinstance(tree, Chain) or tree.rest[0][0] not in ("<", ">"):
            return None
        regions = np.array([None, *{each.region for each in self.references}])
        # All scores at 0, and then each region in turn at 1 in every condition.
        margins = _evaluate(tree, lambda each: (regions == each.region) * 1.0)
        return None if np.any(margins) else 0.5

    @property
    def references(self) -> list[Reference]:
        return list(dict.fromkeys(_references(self.tree)))

    def margin(self, scores: Callable[[Reference], np.ndarray]) -> np.ndarray:
        """A number's value, or by how much a prediction holds: it is true where this
        is positive, and a tie where it is zero."""
        return snap_ties(np.asarray(_evaluate(self.tree, scores), float))


def snap_ties(differences: np.ndarray) -> np.ndarray:
    return np.where(np.abs(differences) <= TIE, 0.0, differences)


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"A formula has more than {MAX_LENGTH:,} characters. Split it into several."
        )
    formula = Formula(_Parser(text).parse())
    if not formula.references:
        raise InputError(f"The formula {text!r} names no condition.")
    return formula


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text.rstrip()
        self._position = 0

    def parse(self) -> Node:
        tree = self._chain(0, 0)
        if self._position < len(self._text):
            raise self._error("an operator (+ - < > = & |)")
        return tree

    def _take(self, symbols: tuple[str, ...]) -> str | None:
        match = TOKEN.match(self._text, self._position)
        if not match or match["symbol"] not in symbols:
            return None
        self._position = match.end()
        return match["symbol"]

    def _chain(self, level: int, depth: int) -> Node:
        if level == len(LEVELS):
            return self._operand(depth)
        first, rest = self._chain(level + 1, depth), []
        while operator := self._take(LEVELS[level]):
            rest.append((operator, self._chain(level + 1, depth)))
        if not rest:
            return first
        claims = [_is_claim(node) for node in (first, *(node for _, node in rest))]
        if level == 0 and not all(claims):
            raise self._error("a comparison on each side of & and |")
        if level > 0 and any(claims) or level == 1 and len(rest) > 1:
            raise self._error("& or | between two comparisons")
        return Chain(first, tuple(rest))

    def _operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise InputError(
                f"A formula is nested more than {MAX_DEPTH} deep. Remove brackets."
            )
        if opening := self._take(tuple(CLOSING)):
            inner = self._chain(0, depth + 1)
            if not self._take((CLOSING[opening],)):
                raise self._error(repr(CLOSING[opening]))
            return inner
        if sign := self._take(("-", "+")):
            if _is_claim(operand := self._operand(depth + 1)):
                raise self._error("a number after the sign")
            return Chain(0.0, ((sign, operand),))
        match = TOKEN.match(self._text, self._position)
        if not match or match["symbol"]:
            raise self._error("a condition, a (region;%condition%) or a number")
        self._position = match.end()
        if match["number"]:
            return float(match["number"])
        condition = match["of"] or match["quoted"] or match["name"]
        return Reference(match["region"] or WHOLE, condition)

    def _error(self, expected: str) -> InputError:
        return InputError(
            f"The formula {self._text!r} needs {expected} near character "
            f"{self._position + 1}."
        )


def _is_claim(node: Node) -> bool:
    return isinstance(node, Chain) and node.rest[0][0] not in LEVELS[-1]


def _references(node: Node) -> Iterator[Reference]:
    if isinstance(node, Reference):
        yield node
    elif isinstance(node, Chain):
        for operand in (node.first, *(operand for _, operand in node.rest)):
            yield from _references(operand)


OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    ">": np.subtract,
    "<": lambda a, b: b - a,
    "=": lambda a, b: EQUAL_ABSOLUTE + EQUAL_RELATIVE * np.abs(b) - np.abs(a - b),
    "&": np.minimum,
    "|": np.maximum,
}


def _evaluate(
    node: Node, scores: Callable[[Reference], np.ndarray]
) -> np.ndarray | float:
    if isinstance(node, Reference):
        return scores(node)
    if not isinstance(node, Chain):
        return node
    value = _evaluate(node.first, scores)
    for operator, operand in node.rest:
        value = OPERATIONS[operator](value, _evaluate(operand, scores))
    return value

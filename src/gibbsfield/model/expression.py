"""The expression language. Python's parser reads the text; nothing is ever executed."""

import ast
import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from gibbsfield import limits
from gibbsfield.errors import InputError, LimitError

Offset = tuple[int, ...]

_SHOWN_LENGTH = 120  # Characters of an expression that a message quotes: about a line.
_LARGEST_CONSTANT = 1e300  # Leaves room for sums of constants below the largest float.


@dataclass(frozen=True)
class Site:
    """The state at one offset from the origin, written x[0,1]."""

    offset: Offset


@dataclass(frozen=True, eq=False)
class Apply:
    """An operation of the language by name, a user's callable, or a table over the states."""

    operation: str | Callable[..., Any] | np.ndarray
    arguments: tuple["Node", ...]


Node = float | Site | Apply

_OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", np.add),
    ast.Sub: ("-", np.subtract),
    ast.Mult: ("*", np.multiply),
    ast.Div: ("/", np.divide),
    ast.Pow: ("**", np.power),
    ast.Eq: ("==", np.equal),
    ast.NotEq: ("!=", np.not_equal),
    ast.Lt: ("<", np.less),
    ast.LtE: ("<=", np.less_equal),
    ast.Gt: (">", np.greater),
    ast.GtE: (">=", np.greater_equal),
    ast.And: ("and", np.logical_and),
    ast.Or: ("or", np.logical_or),
    ast.Not: ("not", np.logical_not),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
}
_OPERATIONS = dict(_OPERATORS.values()) | _FUNCTIONS


def apply(node: Apply, arguments: list[Any], states: np.ndarray | None = None) -> np.ndarray:
    """Carry out a node's operation on the values of its arguments."""
    operation = node.operation
    if isinstance(operation, np.ndarray):
        return _look_up(operation, arguments, states)
    with np.errstate(all="ignore"):
        if not isinstance(operation, str):
            return np.asarray(operation(*np.broadcast_arrays(*arguments)), float)
        function = _OPERATIONS[operation]
        result = reduce(function, arguments) if len(arguments) > 1 else function(*arguments)
    if result.dtype == bool:
        # A comparison must not turn an undefined value into a 0 or a 1.
        return np.where(reduce(np.logical_or, map(np.isnan, arguments)), np.nan, result)
    return result


def _look_up(table: np.ndarray, values: list[Any], states: np.ndarray | None) -> np.ndarray:
    if states is None or set(table.shape) != {len(states)}:
        raise InputError(f"a table of shape {table.shape} needs one entry a state along each axis")
    order = np.argsort(states)
    return table[tuple(order[np.searchsorted(states[order], value)] for value in values)]


def evaluate(node: Node, at: Mapping[Offset, np.ndarray], states: np.ndarray | None) -> Any:
    """The node's value, given an array of state values at each site."""
    if isinstance(node, Site):
        return at[node.offset]
    if isinstance(node, Apply):
        return apply(node, [evaluate(child, at, states) for child in node.arguments], states)
    return node


def sites(node: Node) -> set[Offset]:
    if isinstance(node, Apply):
        return set().union(*map(sites, node.arguments))
    return {node.offset} if isinstance(node, Site) else set()


def callables(node: Node) -> tuple[Callable[..., Any], ...]:
    """The user's callables in a node. Its text does not tell two of one name apart."""
    if not isinstance(node, Apply):
        return ()
    own = (node.operation,) if callable(node.operation) else ()
    return own + tuple(each for child in node.arguments for each in callables(child))


def moved(node: Node, move: Callable[[Offset], Offset]) -> Node:
    if isinstance(node, Apply):
        return Apply(node.operation, tuple(moved(child, move) for child in node.arguments))
    return Site(move(node.offset)) if isinstance(node, Site) else node


def site_text(offset: Offset) -> str:
    return f"x[{','.join(map(str, offset))}]"


def text(node: Node) -> str:
    """Write a node so that `parse` reads it back. Tables and callables are only described."""
    if isinstance(node, Site):
        return site_text(node.offset)
    if not isinstance(node, Apply):
        return repr(node) if node >= 0 else f"({node!r})"
    operation = node.operation
    parts = [text(child) for child in node.arguments]
    if isinstance(operation, np.ndarray):
        return f"table{operation.tolist()}({', '.join(parts)})"
    if callable(operation):
        return f"{getattr(operation, '__name__', 'callable')}({', '.join(parts)})"
    if operation in _FUNCTIONS:
        return f"{operation}({', '.join(parts)})"
    return f"(not {parts[0]})" if operation == "not" else f"({f' {operation} '.join(parts)})"


def parse(source: str) -> list[tuple[float, Node]]:
    """Split an expression into its top-level summands, each with its constant factor."""
    if len(source) > limits.EXPRESSION_LENGTH:
        raise LimitError(f"an expression is longer than {limits.EXPRESSION_LENGTH:,} characters")
    source = " ".join(source.split())
    shown = repr(source if len(source) <= _SHOWN_LENGTH else source[:_SHOWN_LENGTH] + "...")
    try:
        if "#" in source:
            raise InputError("'#' is not part of the language")
        if "\0" in source:  # Before Python 3.11.4 this is no SyntaxError.
            raise InputError("it holds a null character")
        return _summands(_convert(ast.parse(source, mode="eval").body, 0), 1.0)
    except SyntaxError as error:
        raise InputError(f"cannot read the expression {shown}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise LimitError(f"the expression {shown} has too many parts in a row") from None
    except InputError as error:
        raise type(error)(f"in the expression {shown}: {error}") from None


def _summands(node: Node, factor: float) -> list[tuple[float, Node]]:
    if isinstance(node, Apply):
        operation = node.operation
        arguments = node.arguments
        constants = [part for part in arguments if isinstance(part, float)]
        varying = [part for part in arguments if not isinstance(part, float)]
        if operation == "+":
            return [summand for part in arguments for summand in _summands(part, factor)]
        if operation == "*" and len(varying) == 1:
            return _summands(varying[0], factor * float(np.prod(constants)))
        if operation == "/" and isinstance(arguments[1], float):
            if arguments[1] == 0:
                raise InputError("division by zero")
            return _summands(arguments[0], factor / arguments[1])
    return [(_number(factor), node)]


def _folded(operation: str, *arguments: Node) -> Node:
    """The operation's node, or its value if all the arguments are constants."""
    node = Apply(operation, arguments)
    if not all(isinstance(argument, float) for argument in arguments):
        return node
    return _number(apply(node, [np.float64(value) for value in arguments]))  # type: ignore[arg-type]


def _number(value: Any) -> float:
    if not abs(value) < _LARGEST_CONSTANT:
        raise InputError("a constant is not a finite number")
    return float(value)


def _chain(tree: ast.expr, kinds: tuple[type, ...]) -> list[tuple[bool, ast.expr]]:
    """Unroll a + b - c or a * b * c, so that a long row does not count as deep nesting."""
    parts = []
    while isinstance(tree, ast.BinOp) and isinstance(tree.op, kinds):
        parts.append((isinstance(tree.op, ast.Sub), tree.right))
        tree = tree.left
    return [(False, tree), *reversed(parts)]


def _convert(tree: ast.expr, depth: int) -> Node:
    """Turn Python's syntax tree into nodes, refusing all that is not in the language."""
    if depth > limits.EXPRESSION_DEPTH:
        raise LimitError(f"it is nested more than {limits.EXPRESSION_DEPTH} deep")

    def child(part: ast.expr, negated: bool = False) -> Node:
        node = _convert(part, depth + 1)
        return _folded("*", -1.0, node) if negated else node

    match tree:
        case ast.Constant(value=int() | float() as value):
            return _number(value)
        case ast.Subscript(value=ast.Name(id="x"), slice=index):
            return Site(_offset(index))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return child(operand, isinstance(sign, ast.USub))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _folded("not", child(operand))
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return _folded("+", *(child(p, minus) for minus, p in _chain(tree, (ast.Add, ast.Sub))))
        case ast.BinOp(op=ast.Mult()):
            return _folded("*", *(child(part) for _, part in _chain(tree, (ast.Mult,))))
        case ast.BinOp(op=ast.Div() | ast.Pow() as operator, left=left, right=right):
            return _folded(_OPERATORS[type(operator)][0], child(left), child(right))
        case ast.BinOp(op=ast.BitXor()):
            raise InputError("write ** for a power, not ^")
        case ast.BoolOp(op=connective, values=values):
            return _folded(_OPERATORS[type(connective)][0], *map(child, values))
        case ast.Compare(left=left, ops=ops, comparators=others) if all(
            type(op) in _OPERATORS for op in ops
        ):
            sides = [child(left), *map(child, others)]
            links = [
                _folded(_OPERATORS[type(op)][0], *sides[i : i + 2]) for i, op in enumerate(ops)
            ]
            if any(isinstance(side, Apply) and _has_chain(side) for side in sides[1:-1]):
                raise InputError("chained comparisons cannot be nested; join them with 'and'")
            return links[0] if len(links) == 1 else _folded("and", *links)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            several = name in ("min", "max")
            if not arguments or several != (len(arguments) > 1):
                raise InputError(f"{name} takes {'two or more values' if several else 'one value'}")
            return _folded(name, *map(child, arguments))
        case (
            ast.Name(id=name)
            | ast.Call(func=ast.Name(id=name))
            | ast.Subscript(value=ast.Name(id=name))
        ):
            close = difflib.get_close_matches(name, _FUNCTIONS, 1)
            hint = f"did you mean {close[0]}(…)?" if close else "a site is written x[0,1]"
            raise InputError(f"cannot use {name!r} here; {hint}")
    raise InputError(f"{ast.unparse(tree)!r} is not part of the language")


def _has_chain(node: Node) -> bool:
    """A chain reads its middle twice, so nested ones would cost exponential time."""
    return isinstance(node, Apply) and (
        (isinstance(node.operation, str) and node.operation == "and")
        or any(map(_has_chain, node.arguments))
    )


def _offset(index: ast.expr) -> Offset:
    try:
        value = ast.literal_eval(index)
    except (ValueError, TypeError):
        value = None
    offset = value if isinstance(value, tuple) else (value,)
    if not offset or any(type(step) is not int for step in offset):
        raise InputError(f"the offset {ast.unparse(index)} must be whole numbers, as in x[0,1]")
    return offset

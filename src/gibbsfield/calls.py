"""Read a name with settings in brackets, as families, estimators and users' functions are given."""

import ast
from contextlib import suppress
from typing import Any, NamedTuple


class Call(NamedTuple):
    name: str
    arguments: list[Any]
    settings: dict[str, Any]


def read_call(text: str) -> Call:
    """Read `potts` or `potts(4, dim=3)`. Any other text comes back whole, as the name."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
                settings = {str(word.arg): ast.literal_eval(word.value) for word in keywords}
                return Call(name, [ast.literal_eval(each) for each in arguments], settings)
            case ast.Name(id=name):
                return Call(name, [], {})
    return Call(text, [], {})


def call_label(text: str) -> str:
    """The text as results show it: empty brackets are dropped."""
    call = read_call(text)
    return text.strip() if call.arguments or call.settings else call.name

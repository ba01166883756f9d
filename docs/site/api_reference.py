"""The reference of the public names, made from their docstrings.

Each line of a fenced block of the language `api` is a public name. After a class come the members
to show. The docstrings are Markdown with Google's sections, which Sphinx's autodoc cannot read.
On any page, code such as `gf.estimate` becomes a link to the reference, and must be found there.
"""

import inspect
import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.ext import napoleon
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

import gibbsfield

logger = logging.getLogger(__name__)

PREFIX = "gf"  # as in `import gibbsfield as gf`
MENTION = re.compile(rf"({PREFIX}\.[A-Za-z][\w.]*)(\(.*\))?", re.S)
PAGE = re.compile(r"\bdocs/(\w+\.md)")
SECTIONS = napoleon.Config(napoleon_custom_sections=[("Attributes", "params_style")])


def _signature(function: Any) -> str:
    """The names and defaults. The types are long unions, which the text explains better."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def _text(name: str, thing: Any) -> str:
    docstring = inspect.getdoc(thing)
    if not docstring:
        logger.warning("%s has no docstring", name)
        return ""
    return PAGE.sub(r"[](\1)", str(napoleon.GoogleDocstring(docstring, SECTIONS)))


def _member(owner: type, name: str) -> str:
    member = getattr(owner, name)
    text = _text(f"{owner.__name__}.{name}", member)
    if not callable(member):
        return f"````{{py:attribute}} {name}\n\n{text}\n````"
    kind = "classmethod" if inspect.ismethod(member) else "method"
    return f"````{{py:{kind}}} {name}{_signature(member)}\n\n{text}\n````"


def _entry(name: str, *members: str) -> str:
    thing = getattr(gibbsfield, name)
    if not inspect.isclass(thing):
        heading = f"{{py:function}} {name}{_signature(thing)}"
    elif issubclass(thing, Exception):
        heading = f"{{py:exception}} {name}"
    else:
        heading = f"{{py:class}} {name}{_signature(thing)}"
    body = [_text(name, thing), *(_member(thing, member) for member in members)]
    return "\n\n".join([f"`````{heading}\n:module: {PREFIX}", *body, "`````"])


class Reference(SphinxDirective):
    has_content = True

    def run(self) -> list[nodes.Node]:
        entries = [_entry(*line.split()) for line in self.content]
        return self.parse_text_to_nodes("\n\n".join(entries))


def _link_mentions(app: Sphinx, page: nodes.document) -> None:
    for code in list(page.findall(nodes.literal)):
        mention = MENTION.fullmatch(code.astext())
        in_link = isinstance(code.parent, nodes.reference | addnodes.pending_xref)
        if mention and not in_link:
            link = addnodes.pending_xref(
                "", code.deepcopy(), refdomain="py", reftype="obj", reftarget=mention[1]
            )
            link.source, link.line = code.source, code.line
            code.replace_self(link)


def _check_complete(app: Sphinx, environment: BuildEnvironment) -> None:
    described = environment.domains.python_domain.objects
    missing = [name for name in gibbsfield.__all__ if f"{PREFIX}.{name}" not in described]
    if missing:
        logger.warning("docs/api.md lacks the public names %s", ", ".join(missing))


def setup(app: Sphinx) -> None:
    app.add_directive("api", Reference)
    app.connect("doctree-read", _link_mentions)
    app.connect("env-check-consistency", _check_complete)

"""A supplement's software: this very gibbsfield as a wheel, and the versions of all it needs."""

import ast
import base64
import hashlib
import zipfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gibbsfield.study import scaffold
from gibbsfield.study.digests import PACKAGE

_NAME = "gibbsfield"
_WHEEL = "Wheel-Version: 1.0\nGenerator: gibbsfield\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """Pack the installed package (PEP 427). No index has it, and its code may have been edited."""
    installed = metadata.distribution(_NAME)
    stem = f"{_NAME}-{installed.version}"
    files = {
        f"{_NAME}/{name}": file.read_bytes() for name, file in scaffold.files_in(PACKAGE).items()
    }
    for name, file in scaffold.template_files().items():
        files[f"{_NAME}/template/{name}"] = file.read_bytes()
    for name in "METADATA", "entry_points.txt":
        files[f"{stem}.dist-info/{name}"] = str(installed.read_text(name)).encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    wheel = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            # A bare ZipInfo has a fixed date, so the same code gives the same wheel.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return wheel


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def pinned(modules: Iterable[Path], extras: bool) -> list[str]:
    """`name==version` for all that gibbsfield and the user's `modules` need, as installed here.

    With `extras`, the readers of further file formats count too.
    """
    offered = metadata.metadata(_NAME).get_all("Provides-Extra", []) if extras else []
    imported = {package for module in modules for package in _imported(module)}
    providers = metadata.packages_distributions() if imported else {}  # It takes a second.
    waiting = [(_NAME, extra) for extra in ["", *offered]]
    waiting += [(name, "") for package in imported for name in providers.get(package, [])]
    seen = set()
    versions: dict[str, str] = {}
    while waiting:
        name, extra = waiting.pop()
        name = canonicalize_name(name)
        if (name, extra) in seen:
            continue
        seen.add((name, extra))
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # An extra that is not in use here.
            continue
        versions[name] = installed.version
        for needed in map(Requirement, installed.requires or []):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                waiting += [(needed.name, each) for each in ["", *needed.extras]]
    del versions[_NAME]
    return [f"{name}=={version}" for name, version in sorted(versions.items())]


def _imported(module: Path) -> set[str]:
    """The top-level packages that a file names in its imports."""
    names = []
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}

"""Write the files from which jobs read their settings. The rule write_settings runs this module."""

import json
import sys
from pathlib import Path
from typing import Any

from gibbsfield.io.atomic import replacing
from gibbsfield.study.scheduling.run import Run


def refresh(run: Run) -> None:
    """Bring the files that exist up to date. What lies outside their keys may have changed: a
    title, a comment, the modules' folder.
    """
    for name, settings in run.settings.items():
        file = Path(run.root, name)
        if file.exists() and file.read_bytes() != _encoded(settings):
            _write(file, settings)


def _encoded(settings: dict[str, Any]) -> bytes:
    return json.dumps(settings, indent=1).encode()


def _write(file: Path, settings: dict[str, Any]) -> None:
    with replacing(file) as partial:
        partial.write_bytes(_encoded(settings))


if __name__ == "__main__":
    name, output = sys.argv[1:]
    started = Run.saved()
    assert started is not None, "the run is saved when it starts"
    _write(Path(output), started.settings[name])

"""Run Snakemake in forks of a process that has done its imports, which take most of a short run.

That process never runs a workflow, so each run starts as a new one would. Jobs start as they always
do. `Project.start`, installed.sh and slurm.sh start Snakemake itself afresh.
"""

import atexit
import json
import os
import resource
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile


def snakemake(arguments, folder, largest_file=None):
    """The exit status of a run, and what it printed. No file may pass `largest_file` bytes."""
    server = _server()
    with NamedTemporaryFile() as output:
        request = [list(arguments), folder, dict(os.environ), output.name, largest_file]
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return status, Path(output.name).read_text("utf-8")


@cache
def _server():
    command = [sys.executable, "-P", __file__]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(server.communicate)  # It ends when its input is closed.
    return server


def _serve():
    """Answer each request with its run's status. Returns only in a fork, with its request."""
    for line in sys.stdin:
        run = os.fork()
        if not run:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(run, 0)[1]), flush=True)
    sys.exit()


def _become_the_run(arguments, folder, environment, output, largest_file):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(descriptor, stream.fileno())
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["snakemake", *arguments]


if __name__ == "__main__":
    import gc

    from snakemake.cli import main

    import gibbsfield.study.scheduling.schedule  # noqa: F401
    from gibbsfield.study import digests

    # These remember each file's digest and imports under its bytes, so an edit is still seen.
    digests.code(digests.reached_from(digests.PACKAGE.rglob("*.py")))
    gc.freeze()
    _become_the_run(*_serve())
    main()

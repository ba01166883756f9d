"""What a run prints: its progress, the cause of any failure, and at the end the verdict.

Snakemake's own account of each job still goes to its log under .snakemake/log/.
"""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path

from snakemake_interface_logger_plugins.common import LogEvent

_STEP = 0.025  # of the work, between two lines of progress: forty lines at most
_LEAST_SECONDS_APART = 5.0
_LOG_LINES = 12  # of a failed job: enough for the end of a traceback
_FAILURES_SHOWN = 5  # when every job fails, it is mostly for one reason
# Snakemake reports a failed command in these too, with its whole text and no cause.
_COMMAND_ERRORS = ("RuleException", "CalledProcessError")
_STOPPING = "Terminating processes on user request"  # what Snakemake logs at Ctrl-C


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


class Progress(logging.Filter):
    """A filter for Snakemake's terminal output, which prints a few lines in the place of many."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._running = False  # other commands, such as --report, keep their messages
        self._expected: Mapping[int, float] = {}
        self._jobs_done = 0
        self._work_done = 0.0
        self._failures = 0
        self._interrupted = False
        self._warnings: set[str] = set()
        self._started = self._shown_at = clock()
        self._shown_share = 0.0

    def start(self, expected: Mapping[int, float]) -> None:
        """`expected` gives the seconds of each job by its number."""
        self._expected = expected
        self._started = self._shown_at = self._clock()
        _say(f"Jobs to run: {len(expected)}.")

    def filter(self, record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        self._running |= event == LogEvent.WORKFLOW_STARTED
        if not self._running:
            return True
        if event == LogEvent.JOB_FINISHED:
            self._finished(vars(record)["job_id"])
        elif event == LogEvent.JOB_ERROR:
            self._failed(vars(record))
            return False
        if _STOPPING in str(record.msg):
            self._interrupt()
        if self._interrupted:
            return False
        if getattr(record, "exception", None) in _COMMAND_ERRORS:
            return False
        text = str(record.msg)
        if record.levelno < logging.WARNING:
            return "Nothing to be done" in text
        is_new = text not in self._warnings  # An executor may give one for every job.
        self._warnings.add(text)
        return is_new

    def _finished(self, job: int) -> None:
        self._jobs_done += 1
        self._work_done += self._expected.get(job, 0.0)
        share = self._work_done / (sum(self._expected.values()) or 1)
        now = self._clock()
        due = share >= self._shown_share + _STEP and now >= self._shown_at + _LEAST_SECONDS_APART
        if due and self._jobs_done < len(self._expected):
            left = (now - self._started) * (1 - share) / share
            _say(
                f"{share:4.0%} of the work, {self._jobs_done} of {len(self._expected)} jobs; "
                f"about {duration(left)} left"
            )
            self._shown_share = share
            self._shown_at = now

    def _failed(self, job: dict) -> None:
        # Snakemake may add a note in brackets after a path.
        logs = [Path(log.removesuffix(" (in storage)")) for log in job["log"]]
        ends = {log: _last_lines(log) for log in logs if log.is_file()}
        if any(lines and lines[-1] == "KeyboardInterrupt" for lines in ends.values()):
            self._interrupt()
        if self._interrupted:
            return
        self._failures += 1
        if self._failures == _FAILURES_SHOWN + 1:
            _say("More jobs failed. Their logs are under logs/ in the results folder.")
        if self._failures > _FAILURES_SHOWN:
            return
        _say(f"A job of the rule {job['rule_name']} failed. {job.get('rule_msg') or ''}".rstrip())
        for log, lines in ends.items():
            _say(f"From {log}:" if lines else f"{log} is empty: was it killed, or the disk full?")
            for line in lines:
                _say(f"    {line}")

    def _interrupt(self) -> None:
        if not self._interrupted:
            _say("Interrupted. Run the same command to go on from the jobs that are done.")
        self._interrupted = True

    def finish(self) -> None:
        _say(f"Done in {duration(self._clock() - self._started)}.")


def _last_lines(log: Path) -> list[str]:
    with log.open(encoding="utf-8", errors="replace") as file:
        return [line.rstrip() for line in deque(file, _LOG_LINES)]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)

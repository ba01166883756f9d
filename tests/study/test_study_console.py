import logging

from snakemake_interface_logger_plugins.common import LogEvent

from gibbsfield.study.scheduling.console import Progress


def record(level=logging.INFO, **extra):
    return logging.makeLogRecord({"levelno": level, "msg": "text", **extra})


def test_progress_goes_by_work_and_stays_short(capsys):
    now = [0.0]
    progress = Progress(lambda: now[0])
    assert progress.filter(record()), "before a run, as in --report, all is shown"
    assert not progress.filter(record(event=LogEvent.WORKFLOW_STARTED))
    expected = {0: 1000.0} | dict.fromkeys(range(1, 3001), 1.0)
    progress.start(expected)
    for job, seconds in expected.items():
        now[0] += seconds / 2
        assert not progress.filter(record(event=LogEvent.JOB_FINISHED, job_id=job))
    lines = capsys.readouterr().err.splitlines()
    assert lines[1] == " 25% of the work, 1 of 3001 jobs; about 25 min 0 s left"
    assert 20 < len(lines) <= 41
    assert [progress.filter(record(logging.WARNING)) for _ in range(2)] == [True, False]


def test_a_failure_shows_the_end_of_its_log(tmp_path, capsys):
    (tmp_path / "a.log").write_text("noise\n" * 100 + "the cause\n")
    progress = Progress()
    progress.filter(record(event=LogEvent.WORKFLOW_STARTED))
    failure = {"rule_name": "simulate", "log": [str(tmp_path / "a.log")]}
    for _ in range(100):
        assert not progress.filter(record(logging.ERROR, event=LogEvent.JOB_ERROR, **failure))
    printed = capsys.readouterr().err
    assert "the cause" in printed
    assert printed.count("\n") < 80


def test_ctrl_c_is_not_reported_as_a_failure(tmp_path, capsys):
    (tmp_path / "a.log").write_text("Traceback\nKeyboardInterrupt\n")
    progress = Progress()
    progress.filter(record(event=LogEvent.WORKFLOW_STARTED))
    failure = {"rule_name": "simulate", "log": [str(tmp_path / "a.log")]}
    for _ in range(2):
        progress.filter(record(logging.ERROR, event=LogEvent.JOB_ERROR, **failure))
    assert not progress.filter(record(logging.ERROR))
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Interrupted.")

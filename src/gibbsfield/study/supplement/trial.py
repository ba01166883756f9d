"""Try a user's code in a supplement, as a process that starts there and knows no other folder."""

from pathlib import Path

from gibbsfield.study import config_files, outputs, scaffold
from gibbsfield.study.dataset import open_study
from gibbsfield.study.jobs import whole_process
from gibbsfield.study.scheduling import copied
from gibbsfield.study.scheduling.schedule import resolve
from gibbsfield.study.supplement.results import draw_own_outputs

_CONFIG = [Path("config.yaml")]


def _try_all() -> None:
    entries = config_files.merged(_CONFIG)
    # Planning a rerun tries the estimators and generators.
    resolve(entries | {"results": "rerun"}, _CONFIG, rules=scaffold.RULES_VERSION)
    run = resolve(entries, _CONFIG, rules=scaffold.RULES_VERSION).run
    for study, files in run.studies.items():
        if outputs.reads_replicates(files.show):
            with open_study(Path(run.root, copied.excerpt_name(study))) as excerpt:
                for name in draw_own_outputs(run, study, excerpt):
                    print(f"{name} does not come out the same again. Is its randomness seeded?")


if __name__ == "__main__":
    with whole_process():
        _try_all()

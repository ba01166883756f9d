# Simulation studies and data analyses: config → theory and replicates → datasets → results.

from pathlib import Path

# A --configfile stands alone, so that it means the same here, elsewhere, and to `gibbsfield plan`.
if not workflow.overwrite_configfiles:

    configfile: Path(workflow.basedir, "config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/analyses.smk"
include: "workflow/rules/named.smk"
include: "workflow/rules/publishing.smk"


rule all:
    """Make everything, and compare the simulations with the theory."""
    default_target: True
    input:
        results(VERDICT),


onstart:
    start_run()


onsuccess:
    end_run()

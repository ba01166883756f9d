# From a study's config to its dataset.
#
# The long jobs are commands, since Snakemake would repeat them whenever a script's file was newer.
# Their settings are `ancient` because the key in a path already covers all that matters in them.

SIMULATION = results("work/studies/{study}/{key}/simulation.json")
# By a chunk's file. The study in its path is the first that had its key, and may have been renamed.
ARGUMENTS = {}
for files in STUDIES.values():
    ARGUMENTS |= files.theory | files.replicates


rule write_settings:
    """Write down what some jobs need of the config, as it is when the run starts."""
    output:
        results("work/{settings}.json"),
    log:
        results("logs/write_settings/{settings}.log"),
    localrule: True
    # No params and no script, so that nothing makes Snakemake repeat this job. If it did, it would
    # skip all that lies behind an `ancient` input (seen in 9.27). `start_run` renews the files.
    shell:
        "{PYTHON:q} -m gibbsfield.study.scheduling.settings_files"
        " work/{wildcards.settings:q}.json {output:q} > {log:q} 2>&1"


rule theory:
    """Means and limiting variances at some θ."""
    input:
        settings=ancient(SIMULATION),
    output:
        results(OUTPUT_OF["theory"]),
    log:
        results("logs/theory/{study}/{key}/{thetas}.log"),
    resources:
        **resources_of("theory"),
    params:
        thetas=lambda w: ARGUMENTS[OUTPUT_OF["theory"].format(**w)],
    shell:
        "{PYTHON:q} -m gibbsfield.study.jobs theory {input.settings:q} {output:q}"
        " {params.thetas:q} > {log:q} 2>&1"


rule simulate:
    """Draw some replicates, and run the estimators on them."""
    input:
        settings=ancient(SIMULATION),
    output:
        results(OUTPUT_OF["simulate"]),
    log:
        results("logs/simulate/{study}/{key}/{chunk}.log"),
    # These long jobs go first, so that short ones fill the gaps at the end.
    priority: 1
    resources:
        **resources_of("simulate"),
    params:
        chunk=lambda w: ARGUMENTS[OUTPUT_OF["simulate"].format(**w)],
    shell:
        "{PYTHON:q} -m gibbsfield.study.jobs simulate {input.settings:q} {output:q}"
        " {params.chunk:q} > {log:q} 2>&1"


rule figure_theory:
    """Theory curves, the map of the gain and sample fields, for figures."""
    input:
        settings=ancient(
            results("work/studies/{study}/{key}/for_figures-{figures_key}.json")
        ),
    output:
        results(OUTPUT_OF["figure_theory"]),
    log:
        results("logs/figure_theory/{study}/{key}/{figures_key}.log"),
    resources:
        **resources_of("figure_theory"),
    shell:
        "{PYTHON:q} -m gibbsfield.study.jobs figure_theory {input.settings:q} {output:q}"
        " > {log:q} 2>&1"


rule gather:
    """Join a study's replicates and theory, and give them their names and their level."""
    input:
        remake_stale_files,
        settings=lambda w: ancient(results(STUDIES[w.study].settings)),
        replicates=lambda w: results(STUDIES[w.study].replicates),
        theory=lambda w: results(STUDIES[w.study].theory),
        for_figures=lambda w: results(STUDIES[w.study].for_figures),
    output:
        dataset=results(OUTPUT_OF["gather"]),
    log:
        results("logs/gather/{study}.log"),
    wildcard_constraints:
        study=to_be_made(STUDIES),
    resources:
        **resources_of("gather"),
    script:
        "../scripts/gather.py"

# Estimates from the data files that the config lists.


rule analyse:
    """Estimate from one data file."""
    input:
        lambda w: ANALYSES[w.analysis].analysis.path,
    output:
        dataset=RESULTS / "datasets/applications/{analysis}.nc",
        stamp=touch(RESULTS / "work/stamps/applications/{analysis}"),
    log:
        RESULTS / "logs/analyse/{analysis}.log",
    wildcard_constraints:
        analysis=unsettled(ANALYSES),
    conda:
        ENVIRONMENT
    resources:
        **needs(lambda w: Work(seconds=60, megabytes=1000)),
    params:
        order=lambda w: ANALYSES[w.analysis].order,
        fingerprint=lambda w: ANALYSES[w.analysis].fingerprint,
    shell:
        "job analyse {params.order:q} {params.fingerprint} {output.dataset:q}"
        " 2>&1 | tee {log:q} >&2"


for name in ANALYSES:

    rule:
        """An analysis's tables and figure."""
        name:
            f"present_{name}"
        input:
            RESULTS / f"datasets/applications/{name}.nc",
        output:
            [reported(path, "Data analyses") for path in data_analysis.outputs(name)],
        log:
            RESULTS / f"logs/present/{name}.log",
        conda:
            ENVIRONMENT
        resources:
            **needs(lambda w: Work(seconds=5)),
        params:
            code=presentation_code,
        shell:
            "job present {input:q} 2>&1 | tee {log:q} >&2"

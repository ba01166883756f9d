# Estimates from the data files that the config lists.


rule analyse:
    """Estimate from one data file."""
    input:
        remake_stale_files,
        settings=lambda w: ancient(results(ANALYSES[w.analysis].settings)),
        # The dataset's key covers the file's contents, so its date does not matter.
        data=lambda w: ancient(local(ANALYSES[w.analysis].data)),
    output:
        results(OUTPUT_OF["analyse"]),
    log:
        results("logs/analyse/{analysis}.log"),
    wildcard_constraints:
        analysis=to_be_made(ANALYSES),
    resources:
        **resources_of("analyse"),
    shell:
        "{PYTHON:q} -m gibbsfield.study.jobs analyse {input.settings:q} {output:q}"
        " --data={input.data:q} > {log:q} 2>&1"


rule present:
    """An analysis's tables and figure."""
    input:
        dataset=results("datasets/applications/{analysis}.nc"),
    output:
        folder=report(
            directory(results(OUTPUT_OF["present"])),
            patterns=["{part}/applications/{output}.{format,png|csv}"],
            caption="../report/application.rst",
            category="Data analyses",
            labels=LABELS,
        ),
    log:
        results("logs/present/{analysis}/{key}.log"),
    resources:
        **resources_of("present"),
    params:
        appearance=lambda w: ANALYSES[w.analysis].appearance,
        code=lambda w: ANALYSES[w.analysis].drawing_code,
    script:
        "../scripts/present.py"

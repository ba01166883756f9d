# From datasets to summaries, tables, figures and the verdict. Each rule fills a folder of originals.

from gibbsfield.study import outputs

# The report shows the pictures and the numbers.
REPORTED = ["{part}/{stem}-{output,[^-]+}.{format,png|csv}"]
LABELS = {"result": "{output}", "kind": "{part}, {format}"}


rule summarise:
    """Reduce a dataset to measures with their Monte Carlo errors."""
    input:
        remake_stale_files,
        dataset=results("datasets/{study}.nc"),
    output:
        folder=directory(results(OUTPUT_OF["summarise"])),
    log:
        results("logs/summarise/{study}/{key}.log"),
    resources:
        **resources_of("summarise"),
    params:
        show=lambda w: STUDIES[w.study].show,
        code=lambda w: STUDIES[w.study].summary_code,
    script:
        "../scripts/summarise.py"


rule adopt:
    """Take a summary that was copied here, in the place of one made from a dataset."""
    input:
        # The key is a digest of its contents.
        summary=ancient(results("summaries/{study}.nc")),
    output:
        folder=directory(results("originals/adopt/{study}/{key}")),
    log:
        results("logs/adopt/{study}/{key}.log"),
    localrule: True
    shell:
        "(mkdir -p {output:q}/summaries && cp {input:q} {output:q}/summaries) 2> {log:q}"


rule draw:
    """A study's figures, and the tables that go with them."""
    input:
        summary=lambda w: results(STUDIES[w.study].summary),
        dataset=lambda w: results(STUDIES[w.study].drawn_replicates or []),
    output:
        folder=report(
            directory(results(OUTPUT_OF["draw"])),
            patterns=REPORTED,
            caption="../report/output.rst",
            category="{study}",
            labels=LABELS,
        ),
    log:
        results("logs/draw/{study}/{key}.log"),
    resources:
        **resources_of("draw"),
    params:
        show=lambda w: STUDIES[w.study].show,
        modules=RUN.modules,
        appearance=lambda w: STUDIES[w.study].appearance,
        captions=lambda w: STUDIES[w.study].captions,
        code=lambda w: STUDIES[w.study].drawing_code,
    script:
        "../scripts/draw.py"


rule combine:
    """The tables over all studies, and the verdict on them."""
    input:
        summaries=results([files.summary for files in STUDIES.values()]),
    output:
        folder=report(
            directory(results(OUTPUT_OF["combine"])),
            patterns=["{part}/{output}.{format,csv}"],
            caption="../report/output.rst",
            category="All studies",
            labels=LABELS,
        ),
    log:
        results("logs/combine/{key}.log"),
    resources:
        **resources_of("combine"),
    params:
        captions=lambda w: outputs.COMBINED_CAPTIONS,
        checked=lambda w: RUN.combined.checked,
        labels=lambda w: RUN.combined.labels,
        own_names=lambda w: RUN.combined.names,
        code=lambda w: RUN.combined.code,
    script:
        "../scripts/combine.py"

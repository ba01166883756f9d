# Copy the current originals to their public names: for each study, each analysis, and all studies.

# The verdict comes last, so that it stands only beside complete results.
BEFORE_VERDICT = [files.copied_summary or files.dataset for files in STUDIES.values()]
BEFORE_VERDICT += [files.dataset for files in ANALYSES.values()]
for publication in RUN.publications.values():
    BEFORE_VERDICT += [file for file in publication.files if file != VERDICT]


for name, publication in RUN.publications.items():

    rule:
        """Put summaries, tables, figures or the verdict under their public names."""
        name:
            f"publish_{name}"
        input:
            remake_stale_files,
            originals=results(publication.originals),
            earlier=results(BEFORE_VERDICT if VERDICT in publication.files else []),
        output:
            results(publication.files),
        log:
            results(f"logs/publish/{name}.log"),
        localrule: True
        params:
            files=list(publication.files),
            optional=list(publication.optional),
            folder=lambda w: RUN.root,
        script:
            "../scripts/publish.py"

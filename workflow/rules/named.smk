# The config's `tables` and `numbers`, cut from the CSV files that the other rules write.

if RUN.named:

    rule name_tables:
        """Named tables, and macros for the numbers quoted in a text."""
        input:
            originals=results(list(RUN.named.sources.values())),
        output:
            folder=directory(results("originals/name_tables/all/{key}")),
        log:
            results("logs/name_tables/{key}.log"),
        resources:
            **resources_of("name_tables"),
        params:
            sources=lambda w: list(RUN.named.sources),
            settings=lambda w: RUN.named.settings,
            code=lambda w: RUN.named.code,
        script:
            "../scripts/name_tables.py"

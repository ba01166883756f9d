# snakemake --cores all --configfile examples/own_methods/config.yaml
# methods.py, beside this file, holds the functions. docs/own_methods.md explains them.
seed: 1
results: results/own_methods

studies:
  - name: coding
    title: Besag's coding estimator
    model: ising
    theta: {field: 0.05, coupling: 0.2}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    estimators: [empirical, efficient, "methods:coding"]
    sides: [16, 24, 48]
    replicates: 4096
    intervals: 0
    show: [estimators, "methods:histograms"]

  - name: noisy
    title: Two sites in a hundred misread
    model: ising
    generator: "methods:noisy(flip=0.02)"
    theta: {field: 0.05, coupling: 0.2}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    sides: [48]
    replicates: 2048
    intervals: 0
    show: ["methods:histograms"]

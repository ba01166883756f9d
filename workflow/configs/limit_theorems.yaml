# The limit theorems of Janžura (2014), §4 to §8.
# snakemake --cores all --configfile workflow/configs/limit_theorems.yaml
seed: 1
results: results/limit_theorems

studies:
  - name: limits
    title: Limit theorems for the Ising field
    model: ising
    theta: {field: 0.05, coupling: 0.2}
    statistics: {diagonal: "x[0,0]*x[1,1]", plaquette: "x[0,0]*x[0,1]*x[1,0]*x[1,1]"}
    estimators: [empirical, efficient, pseudo]
    sides: [16, 32, 64]
    replicates: 8192
    intervals: all
    show: [clt, remainder, theta_covariance, estimators, coverage, test]

  - name: local_normality
    title: Local asymptotic normality of the Ising chain
    model: ising(dim=1)
    theta: {field: 0.1, coupling: 0.4}
    statistics: {lag_two: "x[0]*x[2]"}
    record: [likelihood_ratio]
    alpha: {field: 0.5, coupling: 1}
    sides: [64, 256, 1024, 4096]
    replicates: 4096
    intervals: 0
    check: false
    show: [lan]

  - name: regularity
    title: Regularity under local alternatives
    model: ising
    theta: {field: 0.05, coupling: 0.15}
    shift: {field: 0.5, coupling: 0.4}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    sides: [16, 32, 64]
    replicates: 8192
    intervals: 0
    check: false
    show: [regularity]

# Is the efficient estimator better at a fixed size (Janžura, 2014, §9)? Do intervals cover?
# snakemake --cores all --configfile workflow/configs/finite_windows.yaml
seed: 1
results: results/finite_windows

studies:
  - name: small_windows
    title: Small windows
    model: ising
    theta: {origin: {field: 0.05}, direction: {coupling: 1}, gamma: [0.3, 0.8]}
    statistics: {diagonal: "x[0,0]*x[1,1]", lag_two: "x[0,0]*x[0,2]", lag_four: "x[0,0]*x[0,4]"}
    sides: [6, 10, 16]
    replicates: 1024
    intervals: 0
    tolerance: 0.02
    check: false
    show: [mse_ratio]

  - name: stochastic
    title: The stochastic estimator
    model: ising
    theta: {field: 0.05, coupling: 0.2}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    estimators: [empirical, efficient, stochastic(enlargement=1), stochastic(enlargement=2), stochastic(enlargement=8)]
    sides: [24]
    replicates: 2048
    intervals: 0
    check: false
    show: [enlargement]

  - name: misspecified
    title: Second-order fields, fitted as nearest-neighbour
    model: second_order
    fit: ising
    theta: {field: 0.05, near: 0.1, far: [0, 0.02, 0.05]}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    estimators: [empirical, efficient, adaptive]
    sides: [16, 32, 64]
    replicates: 2048
    intervals: all
    check: false
    show: [misspecified, test, coverage]

  - name: masked
    title: A disc with holes
    model: ising
    theta: {field: 0.05, coupling: 0.2}
    statistics: {diagonal: "x[0,0]*x[1,1]", plaquette: "x[0,0]*x[0,1]*x[1,0]*x[1,1]"}
    window: {mask: disc, missing: 0.1}
    sides: [48]
    replicates: 8192
    intervals: all
    check: false
    show: [coverage, test]

  - name: strip
    title: A 14 × 179 strip
    model: ising
    theta: {field: -0.34, coupling: 0.21}
    statistics:
      diagonal: "x[0,0]*x[1,1]"
      rare_block: "x[0,0]==1 and x[0,1]==1 and x[1,0]==1 and x[1,1]==1"
    window: {rows: 14}
    sides: [179]
    replicates: 8192
    intervals: all
    check: false
    show: [coverage, test]

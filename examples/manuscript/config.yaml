# The studies behind paper.tex, and how their results are shown. docs/tables.md explains the keys.
seed: 1
results: results

studies:
  - name: limits
    model: ising
    theta: {field: 0.2, coupling: [0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.24]}
    statistics:
      diagonal: "x[0,0]*x[1,1]"
      plaquette: "x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    estimators: [empirical, efficient]
    sides: [16, 48, 256]
    precision: 0.01
    width: 500pt  # \textwidth
    show: [variance]

  - name: windows
    model: ising
    theta: {field: 0.2, coupling: 0.12}
    statistics: {diagonal: "x[0,0]*x[1,1]"}
    estimators: [empirical, efficient, pseudo]
    sides: [12, 16, 24, 48]
    replicates: 2048
    intervals: all
    check: false
    show: [convergence]

style:
  width: 241pt  # \columnwidth
  font.family: cmr10  # Computer Modern, as in the text
  mathtext.fontset: cm
  font.size: 9

labels:
  field: '$h$'
  coupling: '$\beta$'
  side: '$L$'
  gamma: '$\gamma$'
  limit_variance: 'Limit of $|V|\,\mathrm{Var}$'
  relative_variance: '$|V|\,\mathrm{Var}$ over its limit'
  ratio: Ratio
  diagonal: Diagonal
  plaquette: Plaquette
  empirical: Empirical
  efficient: Efficient
  pseudo: Pseudolikelihood

tables:
  variances:
    source: asymptotic_variance
    rows: {statistic: diagonal}
    columns: [coupling, estimator, theory, simulated]
    pivot: estimator
    errors: compact
    digits: {coupling: 2, theory: 3, simulated: 3}
    labels: {theory: Theory, simulated: Simulated}
  intervals:
    source: finite_windows
    rows: {study: windows, statistic: diagonal, estimator: [empirical, efficient]}
    columns:
      [estimator, side, bias, empirical_se, model_se, relative_error, interval_length, coverage]
    percent: [relative_error, coverage]
    digits: {bias: 4, empirical_se: 4, model_se: 4, interval_length: 4, coverage: 1}
    errors: compact
    labels:
      estimator: Estimator
      bias: Bias
      empirical_se: Actual s.e.
      model_se: Estimated s.e.
      relative_error: Relative error
      interval_length: Length
      coverage: Coverage
  coupling:
    source: theta_estimates
    rows: {study: windows, parameter: coupling}
    columns: [side, estimator, bias, rmse]
    pivot: estimator
    errors: compact
    digits: 4
    labels: {bias: Bias, rmse: RMSE}

# YAML's &name and *name save repeating a selection, and `<<` takes one over with changes.
numbers:
  fieldStrength: &weak
    source: asymptotic_variance
    rows: {statistic: diagonal, estimator: efficient, coupling: 0}
    column: field
  efficientWeak: {<<: *weak, column: simulated}
  empiricalWeak:
    <<: *weak
    rows: {statistic: diagonal, estimator: empirical, coupling: 0}
    column: simulated
  strongestCoupling: &strong
    source: asymptotic_variance
    rows: {statistic: diagonal, estimator: efficient, coupling: 0.24}
    column: coupling
  strongestGamma: {<<: *strong, column: gamma, digits: 2}
  efficientStrong: {<<: *strong, column: simulated}
  empiricalStrong:
    <<: *strong
    rows: {statistic: diagonal, estimator: empirical, coupling: 0.24}
    column: simulated

  smallSide: &small
    source: finite_windows
    rows: {study: windows, statistic: diagonal, estimator: efficient, side: 12}
    column: side
  windowCoupling: {<<: *small, column: coupling}
  replicates: {<<: *small, column: replicates}
  smallGain: {<<: *small, column: gain}
  smallBias: {<<: *small, column: bias}
  smallSpread: {<<: *small, column: empirical_se}
  smallExcess: {<<: *small, column: relative_error, percent: true}
  smallCoverage: {<<: *small, column: coverage, percent: true, digits: 1}
  smallOutside: {<<: *small, column: outside}
  largeSide: &large
    source: finite_windows
    rows: {study: windows, statistic: diagonal, estimator: efficient, side: 48}
    column: side
  largeGain: {<<: *large, column: gain}
  largeCoverage: {<<: *large, column: coverage, percent: true, digits: 1}

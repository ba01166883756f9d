# Every study at full size: snakemake --cores all --configfile workflow/configs/paper.yaml
seed: 1
results: results/paper

studies:
  # The limit of |V|·Var against B(f,f) and the bound, across Dobrushin's region.
  - name: ising
    title: Ising
    model: ising
    theta:
      - {direction: {coupling: 1}, gamma: [0, 0.28, 0.4, 0.5, 0.6, 0.75, 0.85, 0.96]}
      - {direction: {coupling: -1}, gamma: [0.28, 0.4, 0.5, 0.65, 0.8, 0.96]}
      - {origin: {field: 0.3}, direction: {coupling: 1}, gamma: [0, 0.2, 0.4, 0.6, 0.8, 0.96]}
      - {origin: {field: 0.3}, direction: {coupling: -1}, gamma: [0.2, 0.4, 0.55, 0.65, 0.75, 0.85, 0.96]}
    statistics:
      neighbours: "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
      diagonal: &diagonal "x[0,0]*x[1,1]"
      plaquette: &plaquette "x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    sides: [32, 96, 768]
    precision: 0.001
    show: [variance, convergence, gain_map, qq, fields]

  - name: potts
    title: Three-state Potts
    model: potts(3)
    theta: {origin: {state1: 0.1, state2: -0.1}, direction: {coupling: 1}, gamma: [0.3, 0.5, 0.7, 0.85, 0.96]}
    statistics:
      neighbours: "(x[0,0]==x[0,1]) + (x[0,0]==x[1,0])"
      diagonal: "x[0,0]==x[1,1]"
      corner: "x[0,0]==x[0,1] and x[0,0]==x[1,0]"
    precision: 0.003
    show: [variance, convergence, fields]

  - name: second_order
    title: Second-order Ising
    model: second_order
    theta: {origin: {field: 0.1}, direction: {near: -1, far: 0.5}, gamma: [0.5, 0.65, 0.8, 0.96]}
    statistics:
      diagonals: "x[0,0]*x[1,1] + x[0,1]*x[1,0]"
      lag_two: &lag_two "x[0,0]*x[0,2]"
      plaquette: *plaquette
    sides: [32, 96, 768]
    precision: 0.002

  - name: cubic
    title: Ising in three dimensions
    model: ising(dim=3)
    theta: {field: 0.1, coupling: [-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.12]}
    statistics: {spin: "x[0,0,0]", pair: "x[0,0,0]*x[0,0,1]"}
    boundary: periodic
    precision: 0.005
    tolerance: 0.003
    show: [variance, convergence]

  # The bound is proved for γ < 1. Does it hold beyond? Onsager's critical coupling is 0.4407.
  - name: beyond
    title: Ising beyond Dobrushin's region
    model: ising
    beyond_dobrushin: true
    theta: {coupling: [0.28, 0.31, 0.34, 0.37]}
    statistics: {diagonal: *diagonal, plaquette: *plaquette}
    sides: [32, 96, 512]
    precision: 0.005

  # Janžura (2014), §4 to §8.
  - name: limits
    title: Limit theorems for the Ising field
    model: ising
    theta: &central {field: 0.05, coupling: 0.2}
    statistics: {diagonal: *diagonal, plaquette: *plaquette}
    estimators: [empirical, efficient, pseudo]
    sides: [16, 32, 64, 128]
    replicates: [32768, 32768, 32768, 16384]
    intervals: all
    show: [clt, remainder, theta_covariance, estimators, coverage, test]

  - name: local_normality
    title: Local asymptotic normality of the Ising chain
    model: ising(dim=1)
    theta: {field: 0.1, coupling: 0.4}
    statistics: {lag_two: "x[0]*x[2]"}
    record: [likelihood_ratio]
    alpha: {field: 0.5, coupling: 1}
    sides: [64, 256, 1024, 4096, 16384]
    replicates: 32768
    intervals: 0
    check: false
    show: [lan]

  - name: regularity
    title: Regularity under local alternatives
    model: ising
    theta: {field: 0.05, coupling: 0.15}
    shift: {field: 0.5, coupling: 0.4}
    statistics: {diagonal: *diagonal}
    sides: [16, 32, 64, 128]
    replicates: 32768
    intervals: 0
    check: false
    show: [regularity]

  - name: independent
    title: Independent sites
    model: independent(3)
    theta: {state1: 0.5, state2: -0.5}
    statistics: {state: "x[0]==1", equal: "x[0]==x[1]", rising: &rising "x[0]<x[1] and x[1]<x[2]"}
    sides: &lengths [256, 1024, 4096]
    replicates: 16384
    intervals: 4096
    show: [convergence]

  - name: markov
    title: Markov chains on four states, with 12 parameters
    model: markov(4)
    theta: {word_1: -0.3, word_2: 0.1, word_1_1: 0.8, word_2_2: 0.6, word_3_3: 0.9, word_1_2: 0.4, word_3_1: -0.4}
    statistics: {equal: "x[0]==x[1]", lag_two: "x[0]==x[2]", rising: *rising}
    estimators: [empirical, efficient, plugin]
    sides: [1024, 2048, 8192]
    replicates: 16384
    intervals: 4096
    show: [estimators]

  - name: reversible
    title: Reversible chains
    model: reversible(3)
    theta: {pair0_1: -0.5, pair0_2: -1, pair1_1: 0.2, pair1_2: -0.4, pair2_2: 0.1}
    statistics: {step_up: "x[0]==0 and x[1]==1", ascent: "x[0]<x[1]", rising: *rising}
    sides: *lengths
    replicates: 16384
    intervals: 4096
    show: [convergence]

  # Janžura (2014), §9: is the efficient estimator better at a fixed size?
  - name: small_windows
    title: Small windows
    model: ising
    theta: {origin: {field: 0.05}, direction: {coupling: 1}, gamma: [0.2, 0.5, 0.75, 0.95]}
    statistics:
      site: "x[0,0]"
      pair: "x[0,0]*x[0,1]"
      diagonal: *diagonal
      lag_two: *lag_two
      lag_four: "x[0,0]*x[0,4]"
      block: "x[0,0]==1 and x[0,1]==1 and x[1,0]==1 and x[1,1]==1"
    sides: [6, 8, 10, 12, 16, 24, 32]
    replicates: 8192
    intervals: 0
    tolerance: 0.02
    check: false
    show: [mse_ratio]

  - name: rare_pattern
    title: A rare pattern on small windows
    model: ising
    theta: [{field: 0.6, coupling: 0.1}, {field: 1}]
    statistics:
      rare_block: "x[0,0] + x[0,1] + x[1,0] + x[1,1] == -4"
      common_block: "x[0,0] + x[0,1] + x[1,0] + x[1,1] == 4"
    sides: [6, 7, 8, 10, 12, 16]
    replicates: 32768
    intervals: 0
    check: false
    show: [mse_ratio]

  - name: stochastic
    title: The stochastic estimator
    model: ising
    theta: *central
    statistics: {diagonal: *diagonal, lag_four: "x[0,0]*x[0,4]"}
    estimators:
      - empirical
      - efficient
      - stochastic(enlargement=0.5)
      - stochastic(enlargement=1)
      - stochastic(enlargement=1.5)
      - stochastic(enlargement=2)
      - stochastic(enlargement=4)
      - stochastic(enlargement=8)
    sides: [12, 32]
    replicates: 8192
    intervals: 0
    check: false
    show: [enlargement]

  - name: misspecified
    title: Second-order fields, fitted as nearest-neighbour
    model: second_order
    fit: ising
    theta: {field: 0.05, near: 0.1, far: [0, 0.005, 0.01, 0.02, 0.05]}
    statistics: {diagonal: *diagonal}
    estimators: [empirical, efficient, adaptive]
    sides: [16, 32, 64, 128]
    replicates: 16384
    intervals: all
    check: false
    show: [misspecified, test, coverage]

  # Intervals on windows as they come.
  - name: squares
    title: Square windows
    model: ising
    theta: [{field: 0.3, coupling: 0.1}, {coupling: [-0.25, 0.25]}]
    statistics: {diagonal: *diagonal, plaquette: *plaquette}
    sides: [32, 64]
    replicates: 32768
    intervals: all
    check: false
    show: [coverage, test]

  - name: masked
    title: A disc with holes
    model: ising
    theta: *central
    statistics: {diagonal: *diagonal, plaquette: *plaquette}
    window: {mask: disc, missing: 0.1}
    sides: [40, 64]
    replicates: 32768
    intervals: all
    check: false
    show: [coverage, test]

  - name: strip
    title: A 14 × 179 strip
    model: ising
    theta: {field: -0.34, coupling: 0.21}
    statistics:
      diagonal: *diagonal
      rare_block: "x[0,0]==1 and x[0,1]==1 and x[1,0]==1 and x[1,1]==1"
    window: {rows: 14}
    sides: [179]
    replicates: 32768
    intervals: all
    check: false
    show: [coverage, test]

  # The plug-in estimators of Wefelmeyer, Greenwood and McKeague (2018).
  - name: continuous_chain
    title: A Markov chain on [0, 1]
    model: &chain
      states: {interval: [0, 1]}
      potential: {site: "x[0]", pair: "(x[0]-x[1])**2"}
    theta: {site: 0.5, pair: -4}
    statistics: {lag_two: "(x[0]-0.5)*(x[2]-0.5)", cliques: "(x[0]-0.5)**2 + (x[0]-0.5)*(x[1]-0.5)**2"}
    estimators: [empirical, plugin, efficient]
    sides: [128, 512, 2048, 8192]
    replicates: [65536, 32768, 16384, 4096]
    intervals: 8192
    show: [convergence, estimators]

  - name: density
    title: The plug-in property and the uniform error of the density estimate
    model: *chain
    theta: {site: 0.5, pair: -4}
    statistics: {wave: "cos(4*(x[0]-x[1]))"}
    estimators: [empirical]
    sides: [256, 1024, 4096, 16384, 65536, 262144]
    replicates: [4096, 2048, 1024, 512, 256, 128]
    intervals: 0
    record: [density]
    check: false
    show: [density]

  - name: continuous_plane
    title: A planar field on [0, 1]
    model: &plane
      states: {interval: [0, 1]}
      potential: {site: "x[0,0]", pair: "(x[0,0]-x[0,1])**2 + (x[0,0]-x[1,0])**2"}
    theta: {site: 0.5, pair: -1}
    statistics: &plane_statistics {diagonal: "(x[0,0]-0.5)*(x[1,1]-0.5)"}
    estimators: [empirical, plugin, sphere, efficient]
    boundary: periodic
    sides: [16, 24, 32]
    replicates: 16384
    intervals: 2048
    tolerance: 0.012
    show: [convergence, estimators]

  - name: sieve
    title: The nonparametric efficient estimator, through a polynomial sieve
    model: *plane
    fit: sieve(2)
    theta: {site: 0.5, pair: -1}
    statistics: *plane_statistics
    boundary: periodic
    sides: [128, 192]  # large, so that one polynomial in ten parameters serves every fit
    replicates: 256
    intervals: 0
    tolerance: 0.01
    show: [estimators]

  - name: ising_balls
    title: Ising statistics on balls of radius 1 and 2
    model: ising
    theta: {field: 0.05, coupling: 0.2}
    statistics:
      ball_1: "(x[-1,0]==1)*(x[0,-1]==1)*(x[0,0]==1)*(x[0,1]==1)*(x[1,0]==1)"
      ball_2: "(x[-2,0]==1)*(x[-1,-1]==1)*(x[-1,0]==1)*(x[-1,1]==1)*(x[0,-2]==1)*(x[0,-1]==1)*(x[0,0]==1)*(x[0,1]==1)*(x[0,2]==1)*(x[1,-1]==1)*(x[1,0]==1)*(x[1,1]==1)*(x[2,0]==1)"
      cliques: "x[0,0] + x[0,0]*x[0,1] - x[0,0]*x[1,0]"
    estimators: [empirical, plugin, sphere, efficient]
    boundary: periodic
    sides: [24, 32, 64, 128]
    replicates: [32768, 32768, 16384, 4096]
    intervals: 2048
    tolerance: 0.005
    show: [convergence, estimators]

  - name: sphere_bias
    title: The bias of the sphere estimator
    model: ising
    theta: {direction: {coupling: 1}, gamma: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]}
    statistics: {antidiagonal: "x[0,1]*x[1,0]"}
    estimators: [empirical, plugin, sphere]
    sides: [128]
    replicates: 4096
    intervals: 0
    tolerance: 0.005
    check: false
    show: [bias]

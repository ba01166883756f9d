# The plug-in estimators of Wefelmeyer, Greenwood and McKeague (2018).
# snakemake --cores all --configfile workflow/configs/plug_ins.yaml
seed: 1
results: results/plug_ins

studies:
  - name: continuous_chain
    title: A Markov chain on [0, 1]
    model: &chain
      states: {interval: [0, 1]}
      potential: {site: "x[0]", pair: "(x[0]-x[1])**2"}
    theta: {site: 0.5, pair: -4}
    statistics: {lag_two: "(x[0]-0.5)*(x[2]-0.5)", cliques: "(x[0]-0.5)**2 + (x[0]-0.5)*(x[1]-0.5)**2"}
    estimators: [empirical, plugin, efficient]
    sides: [128, 512, 2048]
    replicates: [16384, 8192, 4096]
    intervals: 1024
    show: [convergence, estimators]

  - name: density
    title: The plug-in property and the uniform error of the density estimate
    model: *chain
    theta: {site: 0.5, pair: -4}
    statistics: {wave: "cos(4*(x[0]-x[1]))"}
    estimators: [empirical]
    sides: [256, 1024, 4096, 16384, 65536, 262144]
    replicates: [256, 128, 64, 32, 32, 24]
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
    replicates: [2048, 1024, 1024]
    intervals: 256
    tolerance: 0.04
    show: [convergence, estimators]

  - name: sieve
    title: The nonparametric efficient estimator, through a polynomial sieve
    model: *plane
    fit: sieve(2)
    theta: {site: 0.5, pair: -1}
    statistics: *plane_statistics
    boundary: periodic
    sides: [128]  # large, so that one polynomial in ten parameters serves every fit
    replicates: 256
    intervals: 0
    tolerance: 0.01
    check: false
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
    sides: [24, 32, 64]
    replicates: [16384, 8192, 8192]
    intervals: 512
    tolerance: 0.01
    show: [convergence, estimators]

  - name: sphere_bias
    title: The bias of the sphere estimator
    model: ising
    theta: {direction: {coupling: 1}, gamma: [0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.95]}
    statistics: {antidiagonal: "x[0,1]*x[1,0]"}
    estimators: [empirical, plugin, sphere]
    sides: [64]
    replicates: 2048
    intervals: 0
    tolerance: 0.02
    check: false
    show: [bias]

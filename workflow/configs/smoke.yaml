# A study that runs in under a minute. `gibbsfield init` starts from it.
seed: 1
results: results
studies:
  - name: small
    title: Ising model
    model: ising
    theta:
      direction: {coupling: 1}
      origin: {field: 0.05}
      gamma: [0.3, 0.6, 0.9]
    statistics:
      neighbours: "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
      diagonal: "x[0,0]*x[1,1]"
    estimators: [empirical, efficient]
    precision: 0.01

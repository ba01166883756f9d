# Does the efficient estimator attain the bound? Each limit of |V|·Var is simulated to the relative
# standard error `precision`, and held to the theory. docs/studies.md explains the keys.
# workflow/configs/ has the other studies, and paper.yaml there has all of them at full size.
seed: 1
results: results

studies:
  - name: ising
    title: Ising
    model: ising
    theta:
      - {field: 0, coupling: [-0.26, -0.21, -0.16, -0.1, 0, 0.1, 0.16, 0.21, 0.26]}
      - {field: 0.3, coupling: [-0.24, -0.16, -0.08, 0, 0.08, 0.16, 0.24]}
    statistics:
      neighbours: "x[0,0]*x[0,1] + x[0,0]*x[1,0]"
      diagonal: "x[0,0]*x[1,1]"
      plaquette: "x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    sides: [32, 96, 768]
    precision: 0.002
    show: [variance, convergence, qq, fields]

  - name: potts
    title: Three-state Potts
    model: potts(3)
    theta: {state1: 0.5, state2: -0.5, coupling: [-0.4, -0.2, 0, 0.2, 0.4]}
    statistics:
      diagonal: "x[0,0]==x[1,1]"
      corner: "x[0,0]==x[0,1] and x[0,0]==x[1,0]"
    precision: 0.005
    show: [variance]

  - name: second_order
    title: Second-order Ising
    model: second_order
    theta: {field: 0.3, near: [-0.12, -0.06, 0, 0.06, 0.12], far: 0.05}
    statistics:
      lag_two: "x[0,0]*x[0,2]"
      plaquette: "x[0,0]*x[0,1]*x[1,0]*x[1,1]"
    sides: [32, 96, 768]
    precision: 0.002
    show: [variance]

  - name: cubic
    title: Ising in three dimensions
    model: ising(dim=3)
    theta: {field: 0.1, coupling: [-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.12]}
    statistics: {pair: "x[0,0,0]*x[0,0,1]"}
    boundary: periodic
    sides: [10, 18]
    precision: 0.01
    tolerance: 0.005
    show: [variance]

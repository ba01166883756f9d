# Where the efficient estimator has a closed form: Janžura (2014), §8.2 to §8.4.
# snakemake --cores all --configfile workflow/configs/special_cases.yaml
seed: 1
results: results/special_cases

studies:
  - name: independent
    title: Independent sites
    model: independent(3)
    theta: {state1: 0.5, state2: -0.5}
    statistics: {state: "x[0]==1", equal: "x[0]==x[1]", rising: &rising "x[0]<x[1] and x[1]<x[2]"}
    sides: &lengths [512, 2048]
    replicates: 4096
    intervals: 512
    show: [convergence]

  - name: markov
    title: Markov chains on four states, with 12 parameters
    model: markov(4)
    theta: {word_1: -0.3, word_2: 0.1, word_1_1: 0.8, word_2_2: 0.6, word_3_3: 0.9, word_1_2: 0.4, word_3_1: -0.4}
    statistics: {equal: "x[0]==x[1]", lag_two: "x[0]==x[2]", rising: *rising}
    estimators: [empirical, efficient, plugin]
    sides: [1024, 4096]
    replicates: 4096
    intervals: 512
    show: [estimators]

  - name: reversible
    title: Reversible chains
    model: reversible(3)
    theta: {pair0_1: -0.5, pair0_2: -1, pair1_1: 0.2, pair1_2: -0.4, pair2_2: 0.1}
    statistics: {step_up: "x[0]==0 and x[1]==1", ascent: "x[0]<x[1]", rising: *rising}
    sides: *lengths
    replicates: 4096
    intervals: 512
    show: [convergence]

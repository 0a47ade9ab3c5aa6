defaults:
  - checked
  - _self_
  # One choice from a group replaces the list of that group below.
  # An option such as data.n_rows=1000 applies to the choice, or else to all listed that have it.
  - data: listed
  - selector: listed
  - learner: listed
  - experiment: null

name: comparison
title: Subdata methods by size

datasets: []
selectors: [full, uniform, twinning, ped, guided]
learners: [forest]

n: [0.01, 0.02, 0.05, 0.1]  # counts, fractions or shares such as 1%
more_uniform: []            # further sizes for uniform alone, to tell what a choice is worth
least_n: 20                 # a fraction is raised to this many rows
most_n: null                # cells that would train on more rows are left out
most_test_rows: null        # a learner that predicts slowly is scored on this many
repeats: 5
slow: [full]                # these selectors run at most slow_repeats times
slow_repeats: 2
seed: 0
device: auto
check_fit: true             # false keeps the plain fit of Group Exchange and IBOSS, as published
toy: false                  # tiny inputs, to check that an experiment runs

output_dir: outputs/${name}
metrics: [accuracy, balanced_accuracy, auc, r2, rmse, mae, seconds]  # the first that applies decides
plot: curves                # or boxes, or time

hydra:
  run:
    dir: ${output_dir}
  sweep:
    dir: ${output_dir}
    subdir: sweep-jobs/${hydra.job.num}
  callbacks:
    join:
      _target_: experiments.job.JoinJobs

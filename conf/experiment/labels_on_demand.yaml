# @package _global_
name: labels_on_demand
title: What labels chosen by Group Exchange are worth
repeats: 500
notes:
  - The outcome follows a logit in normal features with correlations of 0.5, drawn anew for each repeat.
study:
  _target_: experiments.studies.labels.worth_of_labels
  n: 1000
  n_rows: 30000
  slopes: [0.5, 0.5, 0.5, 0.5, 0.5]
  intercepts: {balanced: 0, rare: -5.5}
  multiples: [1, 2, 4, 8, 16]  # the uniform sizes, in units of n

# @package _global_
name: ge_clusterwise
title: "Yang's Theorem 3: missing information under IBOSS"
check_fit: false
repeats: 10
notes:
  - The slides give no example. This one has equal shares, unit noise, and normal features with
    correlations of 0.5, and meets the theorem's condition (a).
study:
  _target_: experiments.studies.clusterwise.missing_information
  sizes: [1000, 10000, 100000, 1000000]
  n: 200
  coefficients: [[0, 1, 1], [0, -1, -1]]  # each cluster's intercept and slopes

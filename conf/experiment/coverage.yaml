# @package _global_
name: coverage
title: Coverage of the intervals from subdata
selectors: [uniform, twinning, ped, osmac, group_exchange, iboss]
repeats: 500
notes:
  - A simulation draws fresh data for each repeat, and its target is the true or pseudo-true
    parameters. A real set is fixed, and its target is the estimate from all of its rows. A set of
    more than study.most_real_rows rows is first cut to that many, once and at random.
study:
  _target_: experiments.studies.coverage.measure
  n: 1000
  n_rows: 20000
  families: [linear, logit, poisson, gamma]
  real:  # columns are names, or a count of the first ones. study.real.NAME=null leaves a set out.
    adult: {known_as: adult, family: logit, columns: [age, education_num, hours_per_week, sex]}
    covertype: {known_as: covertype, positive: 1, family: logit, columns: 10}
    randhie: {known_as: regression/randhie, task: regression, family: poisson, columns: 16}
  most_real_rows: 50000
  folder: ${oc.env:GPUSUB_DATA,null}
  on_demand: [group_exchange]  # these selectors also run with the labels of their n rows alone
  jobs: 1

# @package _global_
name: ped_figure2
title: "Singh's Figure 2: strata by depth cap"
notes:
  - The paper's text gives neither the depth caps that it draws nor the trees' sample size. These
    trees see 500 rows, since trees on the default 50 stop growing early.
study:
  _target_: experiments.studies.radial.strata_by_depth
  n_rows: 2500
  n: 500
  sample_size: 500
  depths: [3, 5, 7, 9]

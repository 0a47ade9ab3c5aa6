# @package _global_
name: ped_figure2
title: "Singh's Figure 2: strata by depth cap"
notes:
  - The paper's text does not give the depth caps that it draws.
study:
  _target_: experiments.studies.radial.strata_by_depth
  n_rows: 2500
  n: 500
  depths: [2, 3, 4, 6]

# @package _global_
name: ped_figure1
title: "Singh's Figure 1: the rows chosen from the radial example"
repeats: 50
study:
  _target_: experiments.studies.radial.chosen_rows
  n_rows: 2500
  n: 500
  shares: [2.2, 81.8, 16]

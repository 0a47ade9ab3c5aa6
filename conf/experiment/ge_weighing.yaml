# @package _global_
name: ge_weighing
title: "Yang's toy example: weighing four objects"
check_fit: false
notes:
  - A variance is that of each estimated weight. The efficiency is for criterion D, against the best
    4 of all 80 weighings.
study:
  _target_: experiments.studies.weighing.compare_designs
  designs:
    I:
      rows: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
      variance: 1
    II:
      rows: [[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, 1, 1], [0, 0, 1, -1]]
      variance: 0.5
    III:
      rows: [[1, 1, 1, -1], [1, 1, -1, 1], [1, -1, 1, 1], [-1, 1, 1, 1]]
      variance: 0.25

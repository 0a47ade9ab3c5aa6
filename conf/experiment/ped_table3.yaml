# @package _global_
name: ped_table3
title: "Singh's Table 3: time against the number of rows"
datasets: [twonorm_1e5x100, twonorm_1e6x100, twonorm_1e7x100]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning]
n: [0.01, 0.05]
repeats: 1
metrics: [seconds, select_seconds]
notes:
  - The paper names no generator for its timings. Here it is twonorm in float32.
  - The paper's times, given in minutes, are from 16 cores and seem to include the final forest.
published:
  seconds:
    factor: 60
    columns: [full, ped_paper 1%, uniform 1%, twinning_paper 1%, ped_paper 5%, uniform 5%, twinning_paper 5%]
    rows:
      twonorm_1e5x100: [0.22, 0.32, 0.01, 0.17, 0.33, 0.01, 0.74]
      twonorm_1e6x100: [10.99, 3.33, 0.02, 33.81, 4.69, 0.13, 166.52]
      twonorm_1e7x100: [83.66, 27.78, 0.19, null, 44.51, 1.89, null]

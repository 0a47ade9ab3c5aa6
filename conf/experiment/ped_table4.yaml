# @package _global_
name: ped_table4
title: "Singh's Table 4: time against the number of features"
datasets: [twonorm_1e6x10, twonorm_1e6x100, twonorm_1e6x500]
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
      twonorm_1e6x10: [0.94, 0.77, 0.01, 0.51, 0.81, 0.02, 1.80]
      twonorm_1e6x100: [10.99, 3.33, 0.02, 33.81, 4.69, 0.13, 166.52]
      twonorm_1e6x500: [60.73, 25.95, 0.10, 110.62, 30.38, 0.70, 459.66]

# @package _global_
name: ped_table5
title: "Singh's Table 5: SUSY"
check_fit: false
datasets: [susy]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning, iboss]
n: [0.01, 0.05]
repeats: 1
metrics: [accuracy, seconds]
notes:
  - The paper's Twin column is taken to be one exact walk on the features alone (twinning_paper).
published:
  accuracy:
    repeats: 1
    columns: [full, ped_paper 1%, uniform 1%, twinning_paper 1%, iboss 1%, ped_paper 5%, uniform 5%, twinning_paper 5%, iboss 5%]
    rows:
      susy: [80.03, 79.74, 79.54, 79.58, 79.55, 79.92, 79.83, 79.78, 79.82]
  seconds:
    factor: 60
    columns: ${published.accuracy.columns}
    rows:
      susy: [15.09, 2.02, 0.19, 5.14, 0.20, 2.57, 0.49, 10.33, 0.54]

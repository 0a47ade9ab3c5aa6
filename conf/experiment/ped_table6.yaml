# @package _global_
name: ped_table6
title: "Singh's Table 6: Covertype"
datasets: [covertype]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning]
n: [0.01, 0.05]
repeats: 20
slow_repeats: 20
metrics: [accuracy, seconds]
notes:
  - The paper's Twin column is taken to be one exact walk on the features alone (twinning_paper).
  - All 54 features are used. The paper counts 51.
published:
  accuracy:
    repeats: 20
    columns: [full, ped_paper 1%, uniform 1%, twinning_paper 1%, ped_paper 5%, uniform 5%, twinning_paper 5%]
    rows:
      covertype: [96.32, 78.89, 77.24, 78.01, 86.07, 85.06, 86.09]
  seconds:
    factor: 60
    columns: ${published.accuracy.columns}
    rows:
      covertype: [0.43, 0.49, 0.05, 2.11, 0.56, 0.06, 10.15]

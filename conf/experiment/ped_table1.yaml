# @package _global_
name: ped_table1
title: "Singh's Table 1: machine-learning simulators"
datasets: [waveform, threenorm, threenorm_20, imbalanced_threenorm, imbalanced_threenorm_20, ringnorm, twonorm]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning]
n: [0.01, 0.05]
repeats: 50
slow_repeats: 50
metrics: [accuracy, auc]
notes:
  - The paper's Twin column is taken to be one exact walk on the features alone (twinning_paper).
  - The paper does not say which class of the imbalanced threenorm is rare. Here it is the mixture.
published:
  accuracy:
    repeats: 50
    columns: [full, ped_paper 1%, uniform 1%, twinning_paper 1%, ped_paper 5%, uniform 5%, twinning_paper 5%]
    rows:
      waveform: [85.54, 83.92, 83.81, 83.85, 84.83, 84.78, 84.80]
      threenorm: [88.05, 88.05, 87.35, 87.31, 88.26, 87.71, 87.69]
      threenorm_20: [88.25, 85.04, 85.02, 85.38, 86.75, 87.03, 87.18]
      imbalanced_threenorm: [96.30, 96.23, 96.07, 96.05, 96.25, 96.17, 96.17]
      imbalanced_threenorm_20: [97.68, 95.86, 95.21, 95.19, 97.00, 96.25, 96.27]
      ringnorm: [71.83, 72.72, 71.20, 71.09, 72.90, 71.43, 71.35]
      twonorm: [97.39, 97.30, 97.10, 97.13, 97.40, 97.29, 97.28]

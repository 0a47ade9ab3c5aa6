# @package _global_
name: ped_table2
title: "Singh's Table 2: logistic regression data"
check_fit: false
datasets: [bin_mvn0, bin_mvn1, bin_mix, bin_t3]
selectors: [full, ped_paper, ped, uniform, iboss]
n: [0.01, 0.05]
repeats: 50
slow_repeats: 50
metrics: [accuracy, auc]
notes:
  - bin_mix is the average of the two normal draws. data=bin_true_mix is the true mixture.
  - IBOSS spends 30% of n on a uniform pilot, and its window is 0.5. The paper gives neither.
published:
  accuracy:
    repeats: 50
    columns: [full, ped_paper 1%, uniform 1%, iboss 1%, ped_paper 5%, uniform 5%, iboss 5%]
    rows:
      bin_mvn0: [81.23, 80.78, 80.54, 80.57, 81.15, 80.94, 80.94]
      bin_mvn1: [90.43, 90.25, 89.98, 87.19, 90.38, 90.24, 89.45]
      bin_mix: [76.07, 75.60, 75.26, 75.29, 75.97, 75.71, 75.73]
      bin_t3: [66.78, 66.10, 65.55, 65.56, 66.58, 66.17, 66.22]

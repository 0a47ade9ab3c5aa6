# @package _global_
name: ped_figure4
title: "Singh's Figure 4: softmax regression data"
datasets: [mult_mvn0, mult_mvn15, mult_mix, mult_t3]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning]
n: [0.01, 0.05]
repeats: 50
slow_repeats: 50
metrics: [accuracy, auc]
plot: boxes
notes:
  - mult_mix is read as bin_mix is. data=mult_true_mix is the true mixture.

# @package _global_
name: ped_figure3
title: "Singh's Figure 3: the radial example"
datasets: [radial]
selectors: [full, ped_paper, ped, uniform, twinning_paper, twinning]
n: [0.01, 0.05]
repeats: 50
slow_repeats: 50
metrics: [accuracy, auc]
plot: boxes

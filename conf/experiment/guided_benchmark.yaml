# @package _global_
name: guided_benchmark
title: Guided beside PED and uniform sampling
datasets: [covertype, adult, letter, higgs, skin, bank, shuttle]
selectors: [uniform, ped, guided, guided_accuracy]
learners: [forest, boosted]
n: [0.01, 0.05]
more_uniform: [0.02, 0.1, 0.2]
least_n: 400
metrics: [accuracy, auc, log_loss, balanced_accuracy, brier, teacher_accuracy, seconds]

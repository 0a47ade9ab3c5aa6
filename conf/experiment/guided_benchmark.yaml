# @package _global_
name: guided_benchmark
title: Guided beside PED and uniform sampling
datasets: [covertype, adult, letter, higgs, skin, bank, shuttle]
selectors: [uniform, ped, guided]
n: [0.01, 0.05]
least_n: 400
metrics: [accuracy, balanced_accuracy, auc, brier, teacher_accuracy, seconds]

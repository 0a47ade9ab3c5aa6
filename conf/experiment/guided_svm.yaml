# @package _global_
name: guided_svm
title: An RBF SVM's accuracy against the time to select and fit
datasets: [covertype]
selectors: [uniform, guided, guided_accuracy]
learners: [svm]
n: [1000, 2000, 4000, 8000]
more_uniform: [16000, 32000, 64000]
most_test_rows: 10000
repeats: 3
metrics: [accuracy, seconds]
plot: time

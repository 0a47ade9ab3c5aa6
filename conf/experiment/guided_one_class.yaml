# @package _global_
name: guided_one_class
title: Covertype's class 1 against the rest, for 30 rounds of boosted trees
datasets: [covertype_class1]
selectors: [full, uniform, uncertainty, guided, guided_accuracy, guided_f1]
learners: [boosted_30]
n: 0.11
metrics: [positive_f1, accuracy, auc, log_loss, seconds]
plot: boxes

# @package _global_
defaults: [guided_benchmark, _self_]
name: guided_uncertainty
title: Guided beside uncertainty sampling, for boosted trees
selectors: [uniform, uncertainty, guided, guided_accuracy]
learners: [boosted]
metrics: [accuracy, auc, log_loss, seconds]

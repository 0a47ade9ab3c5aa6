# @package _global_
defaults: [guided_benchmark, _self_]
name: guided_simulated
title: Guided on the paper's simulators
datasets: [waveform, threenorm, threenorm_20, imbalanced_threenorm, imbalanced_threenorm_20,
  ringnorm, twonorm, radial, bin_mvn0, bin_mvn1, bin_mix, bin_t3, mult_mvn0, mult_mvn15, mult_mix, mult_t3]

# @package _global_
name: ge_simulation
title: "Yang's simulation: a mixture of three multinomial experts"
check_fit: false
datasets: [slides_mixture]
selectors: [srs1, srs2, full, opt, group_exchange]
learners: [mixture, mixture_em, full_logit]
n: 10000
repeats: 100
slow_repeats: 100
metrics: [rmsep, seconds]
plot: boxes
notes:
  - The slides do not define RMSEP. Here it is the root of the mean, over test rows, of the squared
    errors of the probabilities summed over classes.
  - The published values stand beside single-start EM, which we take to be the slides' fit.
published:
  rmsep:
    columns: [srs1 + mixture_em, srs2 + mixture_em, full + mixture_em, opt + mixture_em, full + full_logit]
    rows:
      slides_mixture: [0.0555, 0.0513, 0.0497, 0.0394, 0.6385]
  seconds:
    columns: ${published.rmsep.columns}
    rows:
      slides_mixture: [20.08, 56.43, 328.13, 24.85, null]

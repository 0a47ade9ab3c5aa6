_target_: experiments.learners.rbf_svm
C: 1.0
gamma: scale

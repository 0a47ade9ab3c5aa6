_target_: experiments.learners.rbf_svm
for_numbers: experiments.learners.rbf_svr
C: 1.0
gamma: scale

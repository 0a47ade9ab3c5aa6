_target_: experiments.learners.PaperForest
for_numbers: experiments.learners.PaperRegressionForest
n_trees: 100

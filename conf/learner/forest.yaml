_target_: experiments.learners.PaperForest
n_trees: 100

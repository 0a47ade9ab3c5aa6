# LightGBM. Without a ridge on its leaves, it diverges where a class has few rows.
_target_: experiments.learners.boosted_classifier
for_numbers: experiments.learners.boosted_regressor
n_trees: 100
learning_rate: 0.1
ridge: 1.0
n_jobs: null  # every core. Where others use them too, 1 is far quicker.

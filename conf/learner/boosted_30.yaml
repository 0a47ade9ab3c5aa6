# Few rounds, at the learning rate that is XGBoost's default.
defaults: [boosted, _self_]
n_trees: 30
learning_rate: 0.3

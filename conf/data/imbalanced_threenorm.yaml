defaults: [/options/simulated@_here_, _self_]
generator: threenorm
n_features: 2
options: {single_share: 0.95}

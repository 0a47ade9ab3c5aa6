defaults: [/options/simulated@_here_, _self_]
generator: twonorm
n_features: 2

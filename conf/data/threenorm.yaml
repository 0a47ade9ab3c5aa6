defaults: [/options/simulated@_here_, _self_]
generator: threenorm
n_features: 2

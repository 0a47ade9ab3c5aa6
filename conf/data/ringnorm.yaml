defaults: [/options/simulated@_here_, _self_]
generator: ringnorm
n_features: 2

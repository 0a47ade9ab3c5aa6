defaults: [/options/simulated@_here_, _self_]
generator: twonorm
n_rows: 1000000
n_features: 100
options: {dtype: float32}

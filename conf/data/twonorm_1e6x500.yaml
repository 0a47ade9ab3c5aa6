defaults: [/options/simulated@_here_, _self_]
generator: twonorm
n_rows: 1000000
n_features: 500
options: {dtype: float32}

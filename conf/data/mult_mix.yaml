defaults: [/options/simulated@_here_, _self_]
generator: three_class_softmax
options: {covariates: averaged}

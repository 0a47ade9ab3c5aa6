defaults: [/options/simulated@_here_, _self_]
generator: slides_mixture
test_rows: 100000
truth: slides_probabilities

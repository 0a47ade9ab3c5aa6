defaults: [/options/MixtureOfExperts@_here_, _self_]
n_experts: 3

defaults: [/options/Uniform@_here_, _self_]
n: 10000

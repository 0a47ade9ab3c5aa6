defaults: [/options/Uniform@_here_]

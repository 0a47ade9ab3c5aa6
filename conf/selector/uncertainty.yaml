defaults: [/options/Uncertainty@_here_]

defaults: [/options/PED@_here_]

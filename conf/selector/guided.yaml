defaults: [/options/Guided@_here_]

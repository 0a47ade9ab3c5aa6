defaults: [/options/IBOSS@_here_]

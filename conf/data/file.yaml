defaults: [/options/stored@_here_, _self_]

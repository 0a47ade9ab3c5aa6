defaults: [/options/Guided@_here_, _self_]
scoring: f1

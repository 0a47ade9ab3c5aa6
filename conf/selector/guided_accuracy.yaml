defaults: [/options/Guided@_here_, _self_]
scoring: accuracy

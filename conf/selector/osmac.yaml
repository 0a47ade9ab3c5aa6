defaults: [/options/OSMAC@_here_, _self_]
use_weights: true

# PED.paper: the paper's algorithm, with none of our departures.
defaults: [/options/PED@_here_, _self_]
min_share: 0.0
sampling: trimmed
share_trees: false
keep_classes: false

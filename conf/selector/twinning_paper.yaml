# The paper's Twin column: one exact walk, on the features alone.
defaults: [/options/Twinning@_here_, _self_]
exact: true
sees_labels: false

defaults: [logit, _self_]
only_with: [full]

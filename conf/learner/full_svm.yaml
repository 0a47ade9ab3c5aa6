defaults: [svm, _self_]
only_with: [full]

# A class of your own: selector._target_=module.Class, and each option as +selector.NAME=VALUE.
_target_: ???
n: null
sees_labels: true
sees_learner: true
use_weights: false

# A learner of your own: learner._target_=module.Class, and each option as +learner.NAME=VALUE.
_target_: ???
only_with: null

# No selection: the learner gets every training row.
_target_: null

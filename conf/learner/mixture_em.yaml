# Plain EM from one random start, with the slides' complete-data information.
defaults: [mixture, _self_]
solver: em
n_starts: 1
max_iter: 100
fisher: complete
only_with: [srs1, srs2, full, opt]

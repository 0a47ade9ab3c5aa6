# The slides' OPT: a pilot of 3,000 rows, then 7,000 in one round.
defaults: [/options/GroupExchange@_here_, _self_]
n: 10000
pilot: 0.3
rounds: 1
check_fit: false

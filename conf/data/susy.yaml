defaults: [/options/stored@_here_, _self_]
known_as: susy
folder: ${oc.env:GPUSUB_DATA,null}
split: last
test_share: 0.1

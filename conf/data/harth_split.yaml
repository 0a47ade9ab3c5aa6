defaults: [/options/stored@_here_, _self_]
known_as: harth
folder: ${oc.env:GPUSUB_DATA,null}
window: 50
classes: [1, 2, 6, 7, 8, 13, 14]
test_share: 0.3333

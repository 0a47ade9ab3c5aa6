defaults: [/options/stored@_here_, _self_]
known_as: chest_accel
folder: ${oc.env:GPUSUB_DATA,null}
stand_in_for: HARTH
window: 50
classes: [1, 2, 3, 4, 5, 6, 7]
test_share: 0.3333

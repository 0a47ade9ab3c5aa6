defaults: [/options/stored@_here_, _self_]
known_as: chest_accel
folder: ${oc.env:GPUSUB_DATA,null}

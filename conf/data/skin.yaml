defaults: [/options/stored@_here_, _self_]
known_as: skin
folder: ${oc.env:GPUSUB_DATA,null}

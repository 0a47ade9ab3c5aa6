defaults: [/options/stored@_here_, _self_]
known_as: shuttle
folder: ${oc.env:GPUSUB_DATA,null}

defaults: [/options/stored@_here_, _self_]
known_as: letter
folder: ${oc.env:GPUSUB_DATA,null}

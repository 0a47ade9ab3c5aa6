defaults: [/options/stored@_here_, _self_]
known_as: flights
folder: ${oc.env:GPUSUB_DATA,null}

defaults: [/options/stored@_here_, _self_]
known_as: regression/randhie
folder: ${oc.env:GPUSUB_DATA,null}
task: regression

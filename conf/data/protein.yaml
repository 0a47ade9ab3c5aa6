defaults: [/options/stored@_here_, _self_]
known_as: regression/protein
folder: ${oc.env:GPUSUB_DATA,null}
task: regression

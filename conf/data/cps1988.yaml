defaults: [/options/stored@_here_, _self_]
known_as: regression/cps1988
folder: ${oc.env:GPUSUB_DATA,null}
task: regression

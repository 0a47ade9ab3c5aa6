defaults: [/options/stored@_here_, _self_]
known_as: covertype
folder: ${oc.env:GPUSUB_DATA,null}
target: "0"  # Elevation, the first column
task: regression

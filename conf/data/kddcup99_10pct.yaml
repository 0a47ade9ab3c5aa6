defaults: [/options/stored@_here_, _self_]
known_as: kddcup99_10pct
folder: ${oc.env:GPUSUB_DATA,null}

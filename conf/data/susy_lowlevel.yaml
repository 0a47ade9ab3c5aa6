defaults: [/options/stored@_here_, _self_]
known_as: susy_lowlevel
folder: ${oc.env:GPUSUB_DATA,null}
stand_in_for: SUSY

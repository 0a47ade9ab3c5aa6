defaults: [/options/simulated@_here_, _self_]
generator: waveform

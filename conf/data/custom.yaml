# A function of your own: data.generator=module.function, and options as +data.options.NAME=VALUE.
defaults: [/options/simulated@_here_, _self_]

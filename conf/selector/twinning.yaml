defaults: [/options/Twinning@_here_]

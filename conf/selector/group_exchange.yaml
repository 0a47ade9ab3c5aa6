defaults: [/options/GroupExchange@_here_]

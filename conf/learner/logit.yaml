defaults: [/options/MultinomialLogit@_here_]

"""How the embedded model replies: a plain prompt, and requests that are read by rule, since it calls no tools.

`style.SmallStyle` is the way in. No other model's path imports this package.
"""

"""All that exists only for the embedded model, which cannot judge language: phrase rules, and narrow prompts.

`reader.SmallReader` is the way in. No other model's path imports this package.
"""

"""A draft in its own notation, whose Onsager coefficient forgets that the hard threshold jumps."""

from pathlib import Path

import se_symbolic as se

model = se.amp(
    "hard(x, alpha*tau)",
    prior="bernoulli_gaussian(eps)",
    noise="noise",
    assume="alpha > 0",
    notation={"noise": r"\sigma^2", "W": "Z", "hard": r"\eta", "div_f": "b"},
)
draft = se.check(model, Path(__file__).with_name("draft.tex"))
print(draft)
assert draft.first_wrong.name == "div_f"

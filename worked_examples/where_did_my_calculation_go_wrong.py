"""A plausible derivation for the hard threshold, which forgets that it jumps."""

import se_symbolic as se

model = se.recursion(f="hard(x, lambda)", g="abs(x)", assume="lambda > 0")
paper = r"""
\begin{align}
  \tau_t^2 &= \sigma_t^2, \\
  \mathrm{div}_f &= 2 Q(\lambda/\tau_t) JUMPS, \\
  \sigma_{t+1}^2 &= 2\tau_t^2 Q(\lambda/\tau_t) + 2\lambda\tau_t \varphi(\lambda/\tau_t) \\
    &\quad - \tau_t^2 \left[2 Q(\lambda/\tau_t) JUMPS\right]^2.
\end{align}
"""
draft = se.check(model, paper.replace("JUMPS", ""), latex=True)
jumps = r"+ \frac{2\lambda}{\tau_t} \varphi(\lambda/\tau_t)"
corrected = se.check(model, paper.replace("JUMPS", jumps), latex=True)
print("The draft", draft, "With the jumps", corrected, sep="\n\n")

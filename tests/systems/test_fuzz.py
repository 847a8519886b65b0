"""Any lines give a formula or one of our errors."""

from hypothesis import example, given, settings
from hypothesis import strategies as st
from oracles import fuzzed

import se_symbolic as se

UNARY = "E({}) h({}) h'({}) abs({}) Phi({}) sqrt({}) re({}) relu({}) ({})**2 root({},u) exp({})"
BINARY = "({})+({}) ({})*({}) ({})/({}) max({},{}) garrote({},{}) E({}|{}) ({})>({}) prox({},u,{})"
FORMULAS = st.recursive(
    st.sampled_from(["q", "a", "u", "W", "X", "0", "1", "-1", "1j", "t"]),
    lambda inner: (
        st.builds(str.format, st.sampled_from(UNARY.split()), inner)
        | st.builds(str.format, st.sampled_from(BINARY.split()), inner, inner)
    ),
    max_leaves=3,
)
LEFT = st.sampled_from(["c =", "R =", "q =", "X ~", "g(u) =", "g(u, u) =", "=", "c' =", ""])


@settings(fuzzed, max_examples=fuzzed.max_examples // 5)
@given(FORMULAS, LEFT, FORMULAS, FORMULAS, st.sampled_from(["real", "complex"]))
@example("garrote(Phi(u), 1)", "c =", "abs(h(1j))", "q", "complex")
@example("max(re(a), 1j + u)", "c =", "E(h'(W))", "E(abs(h'(X)))", "complex")
@example("exp(u)", "R =", "h(q > W)", "E(R)", "real")
@example("1j", "R =", "max(1, h(X))", "E(R)", "complex")
@example("garrote(1, u) > (X > W)", "c =", "1", "q", "real")
def test_any_lines_are_derived_or_refused(body, left, right, following, field):
    lines = ["X ~ rademacher", f"h(u) = {body}", f"{left} {right}", f"q_next = {following}"]
    try:
        found = se.derive(se.custom(lines, start={"q": 1}, field=field))
    except se.Error as error:
        assert str(error)
    else:
        assert "q_next" in str(found)

"""What NumPy, MATLAB and other libraries call their functions, and what each call means here."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Refused:
    """Why a call has no reading. It follows the name in a message."""

    reason: str


ARRAY_LIBRARIES = ("numpy", "special", "norm", "torch", "tensorflow", "keras", "jax", "method")
_PREFIXES = {
    "numpy": "np numpy jnp jax.numpy tnp cp cupy",
    "special": "special scipy.special sp.special sc.special sps jax.scipy.special jsp.special",
    "norm": "norm stats.norm scipy.stats.norm sp.stats.norm st.norm ss.norm sps.norm "
    "jax.scipy.stats.norm jsp.stats.norm",
    "torch": "torch torch.special F torch.nn.functional nn.functional",
    "tensorflow": "tf tf.math tf.nn tensorflow tensorflow.math tensorflow.nn",
    "keras": "K keras.activations keras.ops tf.keras.activations tf.keras.backend",
    "jax": "jax.nn",
    "sympy": "sp sym sympy S sp.S sym.S sympy.S",
    "mpmath": "mp mpmath",
    "math": "math",
}
LIBRARIES = {prefix: name for name, prefixes in _PREFIXES.items() for prefix in prefixes.split()}
LIBRARY_CONSTANTS = {
    **{"e": sp.E, "E": sp.E, "Exp1": sp.E, "Pi": sp.pi, "tau": 2 * sp.pi},
    **{"Zero": sp.S.Zero, "Half": sp.S.Half, "One": sp.S.One, "NegativeOne": sp.S.NegativeOne},
}

_ACROSS = Refused("is not entrywise: it works on a whole array. A mean is written E(...)")
_EXTREME = Refused(
    "is not entrywise here: it reduces an array. Of two numbers, write max(a, b) or min(a, b)"
)
_WHOLE_ARRAYS = (
    "sum nansum cumsum prod cumprod mean nanmean average median std var norm dot vdot inner outer "
    "matmul einsum trace sort argsort argmax argmin any all nnz count_nonzero numel length len "
    "size softmax log_softmax logsumexp normalize quantile percentile transpose reshape repmat "
    "reduce_sum reduce_mean reduce_prod reduce_max reduce_min gradient gradients fft conv find"
)
_TRUNCATED = "sign(x)*floor(abs(x))"
_HALF_TO_EVEN = "floor(x/2 + 1/4) + ceiling(x/2 - 1/4)"
_ROUND = {
    "round around(x)": _HALF_TO_EVEN,
    "round around(x, decimals)": "(floor(10**decimals*x/2 + 1/4) + ceiling(10**decimals*x/2 - 1/4))"
    "/10**decimals",
}
_MODULO = "a - b*floor(a/b)"
_SINC = "where(x == 0, 1, sin(x)/x)"
_SINC_PI = "where(x == 0, 1, sin(pi*x)/(pi*x))"
_GELU = "x*Phi(x)"
_GELU_TANH = "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))/2"
_EITHER_GELU = f"{_GELU_TANH} if approximate else {_GELU}"
_LEAKY = "where(x > 0, x, negative_slope*x)"
_GAMMA = {"gamma": "Gamma"}

# Library -> "names(arguments)" -> a formula in our names. The library "" holds what means the same
# wherever it exists, and serves for every name that a library does not list. The first entry that
# fits a call is taken. Without a bracket, any arguments fit. A word in quotes must be given as it
# stands, and an argument called `number` must be one.
ALIASES: dict[str, dict[str, str | Refused]] = {
    "": {
        **{"ln": "log", "sgn": "sign", "ceil": "ceiling", "fabs absolute": "abs", "ndtr": "Phi"},
        **{"expit logsig": "sigmoid", "maximum fmax": "max", "minimum fmin": "min", "qfunc": "Q"},
        **{"arctan": "atan", "arcsin": "asin", "arccos": "acos", "arcsinh": "asinh"},
        **{"arctanh": "atanh", "tansig": "tanh"},
        **{"real": "re", "imag": "im", "conjugate": "conj", "iv": "besseli"},
        "i0(x)": "besseli(0, x)",
        "i1(x)": "besseli(1, x)",
        "i0e(x)": "besseli(0, x)*exp(-abs(x))",
        "i1e(x)": "besseli(1, x)*exp(-abs(x))",
        "angle arg phase": Refused("is not in the language. exp(1j*angle(x)) is sign(x)"),
        "max min(x)": _EXTREME,
        "max min(x, '[]', dim=1)": _EXTREME,
        "max min(x, '[]', 'all')": _EXTREME,
        "amax amin nanmax nanmin": _EXTREME,
        _WHOLE_ARRAYS: _ACROSS,
        # Arithmetic
        "add plus(a, b)": "a + b",
        "subtract sub minus(a, b)": "a - b",
        "multiply mul times(a, b)": "a*b",
        "divide div true_divide truediv rdivide(a, b)": "a/b",
        "power pow float_power realpow(a, exponent)": "a**exponent",
        "negative neg(x)": "-x",
        "reciprocal(x)": "1/x",
        "square(x)": "x**2",
        "rsqrt(x)": "1/sqrt(x)",
        "hypot(a, b)": "sqrt(a**2 + b**2)",
        "copysign(a, b)": "abs(a)*where(b < 0, -1, 1)",
        "bsxfun('@plus', a, b)": "a + b",
        "bsxfun('@minus', a, b)": "a - b",
        "bsxfun('@times', a, b)": "a*b",
        "bsxfun('@rdivide', a, b)": "a/b",
        "bsxfun('@power', a, b)": "a**b",
        "bsxfun('@max', a, b)": "max(a, b)",
        "bsxfun('@min', a, b)": "min(a, b)",
        # Smooth functions
        "cbrt(x)": "sign(x)*abs(x)**(1/3)",
        "exp2(x)": "2**x",
        "expm1(x)": "exp(x) - 1",
        "log1p(x)": "log(1 + x)",
        "log2(x)": "log(x, 2)",
        "log10(x)": "log(x, 10)",
        "logaddexp(a, b)": "a + softplus(b - a)",
        "logit(x)": "log(x/(1 - x))",
        "logsigmoid log_sigmoid log_expit(x)": "-softplus(-x)",
        "coth(x)": "1/tanh(x)",
        "erfcx(x)": "2*exp(x**2)*Phi(-sqrt(2)*x)",
        "log_ndtr(x)": "log(Phi(x))",
        "gammaln lgamma(x)": "log(abs(Gamma(x)))",
        "normcdf ncdf(x, mu=0, sigma=1)": "Phi((x - mu)/sigma)",
        "normcdf(x, 'upper')": "Q(x)",
        "normcdf(x, mu, sigma, 'upper')": "Q((x - mu)/sigma)",
        "normpdf npdf(x, mu=0, sigma=1)": "phi((x - mu)/sigma)/sigma",
        "norminv qfuncinv ndtri erfinv erfcinv ppf isf": Refused(
            "is an inverse. Write it as a root, such as root(Phi(u) - p, u)"
        ),
        "gammainc gammaincc": Refused("differs between languages. Write it with uppergamma(s, x)"),
        "sinc": Refused("differs between languages. Write np.sinc(x), with pi, or sp.sinc(x)"),
        # Stairs
        "trunc fix(x)": _TRUNCATED,
        "rint(x)": _HALF_TO_EVEN,
        "round": Refused("differs between languages at halves. Write np.round(x), or use floor"),
        "floor_divide floordiv(a, b)": "floor(a/b)",
        "mod remainder floormod(a, b)": _MODULO,
        "rem fmod(a, b)": "a - b*sign(a/b)*floor(abs(a/b))",
        # Thresholds and activations
        "clip clamp(x, min=-oo, max=oo)": "clip(x, min, max)",
        "clip(x, a_min=-oo, a_max=oo)": "clip(x, a_min, a_max)",
        "clip_by_value(x, clip_value_min, clip_value_max)": "clip(x, clip_value_min, "
        "clip_value_max)",
        "clamp_min(x, min)": "max(x, min)",
        "clamp_max(x, max)": "min(x, max)",
        "wthresh(x, 's', t)": "soft(x, t)",
        "wthresh(x, 'h', t)": "hard(x, t)",
        "softshrink(x, lambd=0.5)": "soft(x, lambd)",
        "hardshrink(x, lambd=0.5)": "hard(x, lambd)",
        "tanhshrink(x)": "x - tanh(x)",
        "hardtanh hard_tanh(x, min_val=-1, max_val=1)": "clip(x, min_val, max_val)",
        "relu6(x)": "clip(x, 0, 6)",
        "elu(x, alpha=1)": "where(x > 0, x, alpha*(exp(x) - 1))",
        "celu(x, alpha=1)": "where(x > 0, x, alpha*(exp(x/alpha) - 1))",
        "selu(x)": "1.0507009873554804934193349852946*where(x > 0, x, "
        "1.6732632423543772848170429916717*(exp(x) - 1))",
        "silu swish(x)": "x*sigmoid(x)",
        "mish(x)": "x*tanh(softplus(x))",
        "softsign soft_sign(x)": "x/(1 + abs(x))",
        "hardsigmoid(x)": "clip(x/6 + 1/2, 0, 1)",
        "hardswish hard_swish hard_silu(x)": "x*clip(x/6 + 1/2, 0, 1)",
        "leaky_relu(x, negative_slope)": _LEAKY,
        "leaky_relu(x)": Refused("has a slope that differs between libraries. Give the slope"),
        "gelu": Refused("differs between libraries. Write x*Phi(x), or name one: F.gelu(x)"),
        "hard_sigmoid": Refused("differs between libraries and releases. Write it with clip"),
        # Conditions
        "where(condition, x, y)": "where(condition, x, y)",
        "where(condition)": Refused("is not entrywise with one argument: it lists places"),
        "greater gt(a, b)": "a > b",
        "greater_equal ge(a, b)": "a >= b",
        "less lt(a, b)": "a < b",
        "less_equal le(a, b)": "a <= b",
        "equal eq(a, b)": "a == b",
        "not_equal ne(a, b)": "a != b",
        "logical_and bitwise_and(a, b)": "a and b",
        "logical_or bitwise_or(a, b)": "a or b",
        "logical_xor xor(a, b)": "a and not b or b and not a",
        "logical_not invert(a)": "not a",
        "logical bool(x)": "And(x)",
        "int(x)": "+And(x)",  # of a number it truncates in Python, and integrates in MATLAB
        # Conversions
        "float double single float32 float64 to_float mpf positive(x)": "+x",
        "array asarray tensor as_tensor constant convert_to_tensor(x)": "x",
        "array asarray tensor as_tensor constant astype cast to type(x, dtype='float')": "+x",
        "astype cast to type(x, dtype='int')": _TRUNCATED,
        "astype cast to type(x, dtype='bool')": "And(x)",
        "zeros_like(x)": "0",
        "zeros_like(x, dtype='float')": "0",
        "ones_like(x)": "1",
        "ones_like(x, dtype='float')": "1",
        "full_like(x, fill_value)": "fill_value",
        "S Integer Float Rational(number)": "number",
        "Rational Fraction(p, q)": "p/q",
    },
    "matlab": {
        **_GAMMA,
        "round(x)": "sign(x)*floor(abs(x) + 1/2)",
        "sinc(x)": _SINC_PI,
        "square": Refused("is a square wave in MATLAB. Write x.^2"),
    },
    "numpy": {
        **_ROUND,
        "max min": _EXTREME,
        "maximum fmax(a, b)": "max(a, b)",
        "minimum fmin(a, b)": "min(a, b)",
        "sinc(x)": _SINC_PI,
        "diff": _ACROSS,
    },
    "special": {
        **_GAMMA,
        "round(x)": _HALF_TO_EVEN,
        "sinc(x)": _SINC_PI,
        "gammainc(a, x)": "1 - uppergamma(a, x)/Gamma(a)",
        "gammaincc(a, x)": "uppergamma(a, x)/Gamma(a)",
    },
    "norm": {
        "pdf(x, loc=0, scale=1)": "phi((x - loc)/scale)/scale",
        "cdf(x, loc=0, scale=1)": "Phi((x - loc)/scale)",
        "sf(x, loc=0, scale=1)": "Q((x - loc)/scale)",
        "logpdf(x, loc=0, scale=1)": "-((x - loc)/scale)**2/2 - log(scale) - log(2*pi)/2",
        "logcdf(x, loc=0, scale=1)": "log(Phi((x - loc)/scale))",
        "logsf(x, loc=0, scale=1)": "log(Q((x - loc)/scale))",
    },
    "torch": {
        **_ROUND,
        "max min(x, dim='axis')": _EXTREME,
        "max(x, other)": "max(x, other)",
        "min(x, other)": "min(x, other)",
        "max min": _EXTREME,
        "equal diff": _ACROSS,
        "heaviside(x, values)": "Heaviside(x, values)",
        "sinc(x)": _SINC_PI,
        "softplus(x, beta=1)": "softplus(beta*x)/beta",
        "softplus(x, beta=1, threshold=20)": "where(beta*x > threshold, x, softplus(beta*x)/beta)",
        "threshold(x, threshold, value)": "where(x > threshold, x, value)",
        "leaky_relu(x, negative_slope=0.01)": _LEAKY,
        "gelu(x)": _GELU,
        "gelu(x, approximate='none')": _GELU,
        "gelu(x, approximate='tanh')": _GELU_TANH,
    },
    "method": {  # of an array or a tensor, which is the first argument
        **_ROUND,
        "max min": _EXTREME,
        "equal diff": _ACROSS,
        "int long(x)": _TRUNCATED,
        "clone copy detach(x)": "x",
        "where(x, condition, other)": "where(condition, x, other)",
        "masked_fill(x, mask, value)": "where(mask, value, x)",
    },
    "tensorflow": {
        "round(x)": _HALF_TO_EVEN,
        "leaky_relu(x, alpha=0.2)": "where(x > 0, x, alpha*x)",
        "gelu(x, approximate=False)": _EITHER_GELU,
    },
    "keras": {"max min": _EXTREME, "gelu(x, approximate=False)": _EITHER_GELU},
    "jax": {
        "leaky_relu(x, negative_slope=0.01)": _LEAKY,
        "gelu(x, approximate=True)": _EITHER_GELU,
        "hard_sigmoid(x)": "clip(x/6 + 1/2, 0, 1)",
    },
    "sympy": {
        **_GAMMA,
        "S(x)": "x",
        "sinc(x)": _SINC,
        "root(x, n)": "x**(1/n)",
        "cbrt(x)": "x**(1/3)",
    },
    "mpmath": {**_GAMMA, "sinc(x)": _SINC, "cbrt(x)": "x**(1/3)", "fmod(a, b)": _MODULO},
    "math": {**_GAMMA, "remainder": Refused("is not the remainder of other languages. Use mod")},
}

"""A formula in LaTeX to tokens, without what only affects its looks."""

import re
from collections.abc import Iterator

from se_symbolic import limits
from se_symbolic.errors import InputError
from se_symbolic.syntax.tokens import Token, spelled_name

GREEK = re.findall(
    r"\w+",
    """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau
    upsilon chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Psi Omega""",
)
VARIANTS = {f"var{name}": name for name in ("epsilon", "theta", "rho", "sigma", "kappa", "phi")}
LETTERS = (*GREEK, *VARIANTS, "phi", "Phi", "pi", "ell", "Upsilon")  # commands that are a letter
# Each makes another symbol of the one that it stands on, and adds to its name: \hat m is m_hat.
ACCENTS = {
    **{rf"\{name}": name for name in ("hat", "tilde", "bar", "check", "breve", "dot", "vec")},
    **{r"\widehat": "hat", r"\widetilde": "tilde", r"\overline": "bar", r"\underline": "under"},
    **dict.fromkeys((r"\mathbf", r"\bm", r"\bf", r"\boldsymbol", r"\pmb"), "bold"),
    **{r"\mathcal": "cal", r"\cal": "cal", r"\mathscr": "scr", r"\mathfrak": "frak"},
    **dict.fromkeys((r"\mathbb", r"\Bbb", r"\mathds", r"\mathbbm"), "bb"),
}
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_TOKEN = (  # slow to compile, and most commands read no LaTeX
    r"""(?P<pause>(?:(?:\\[;:\ ]|~)\s*){2,})
      | (?P<skip>\s+ | [$~] | \\[,;:!>\ ()\[\]] | \\(?:left|right)\s*\.
            | \\(?:m?kern|[hm]skip)\s*-?[\d.]+\s*(?:mu|pt|em|ex)
            | \\(?:label|tag\*?|[hv]?phantom|vspace\*?|(?:text)?color|footnote)\s*GROUP
            | \\(?:(?:display|text|script)style|nonumber|notag|(?:no)?limits|allowdisplaybreaks
                 |displaybreak|qedhere|qed|relax|xspace|thinspace|enspace|boxed|lefteqn|ensuremath
                 |middle|hfill|protect|smash|mathstrut|strut
                 |math(?:op|rel|bin|ord)|IEEE(?:no|yes)(?:sub)?number)(?![A-Za-z]))
      | (?P<gap>\\q?quad(?![A-Za-z]) | \\hspace\*?\s*GROUP)
      | (?P<edge>\\(?:begin|end)\{[A-Za-z]+\*?\})
            (?:(?:(?<=array\})|(?<=array\*\})|(?<=at\})|(?<=at\*\})|(?<=empheq\}))
               (?P<columns>\s*(?:\[[^\[\]]*\])?\s*GROUP) | (?<=ed\})\[[tbc]\])?
      | (?P<row>\\\\\*?(?:\[[-\d.\s]+[a-z]{2}\])? | \\(?:newline|cr)(?![A-Za-z])
            | \\(?:short)?intertext\s*GROUP)
      | \\(?:overset|stackrel|underset)\s*(?P<note>GROUP)\s*(?:\{\s*=\s*\}|=)
      | \\(?:overset|stackrel)\s*(?P<drawn>\{(?:\\[a-z]+|[{\s])*i\.?i\.?d[.}\s]*\})
            \s*(?:\{\s*\\sim\s*\}|\\sim(?![A-Za-z]))
      | \\(?:under|over)brace\s*(?P<braced>GROUP)
            \s*[_^]\s*(?:(?:\\[A-Za-z]+\s*)?GROUP|\\[A-Za-z]+|\w)
      | \\underset\s*(?P<under>GROUP)\s*(?=\{(?:\\[a-z]+|[{\s])*E[}\s])(?P<operator>GROUP)
      | \\(?:m(?=left|right))?(?P<sized>left|right|[bB]igg?[lrm]?)(?![A-Za-z])
            \s*(?P<bar>\||\\[lr]?vert(?![A-Za-z]))?
      | \\(?:math(?:bb|bf|ds|bbm|sf)|bf|Bbb|bm|boldsymbol|textbf)
            (?:\s*\{\s*(?P<bold>[EP1])\s*\} | \s+(?P<bare>[EP1]) | (?P<glued>1))
      | (?:\{\s*\\rm|\\mathrm\s*\{)\s*I\s*\\!\s*(?P<doubled>[EP])\s*\}
      | \^\s*(?P<primes>\\prime(?![A-Za-z]) | \{(?:\s*(?:\\prime|'))+\s*\})
      | (?P<hyp1f1>(?:\{\})?_\{?1\}?\s*F_(?:1|\{1\}))
      | \\(?:operatorname\*?|math(?:rm|it|sf))\s*\{(?P<word>(?:\\_|[A-Za-z0-9\s,])*)\}
      | \{\s*\\(?:rm|sf|it|tt)\s(?P<old>[A-Za-z0-9\s]*)\}
      | \\(?:text(?:rm|it|sf|normal|up)?|[mh]box)\s*(?P<text>GROUP)
      | (?P<skipped>\\(?:operatorname\*?|math(?:rm|it|sf)|rm|sf|it)(?![A-Za-z]))
      | (?P<colon>\\(?:vcent)?colon\s*=)
      | (?P<command>\\[A-Za-z]+|\\.)
      | (?P<number>[0-9]+(?:\.[0-9]+)?|\.[0-9]+)
      | (?P<other>:=|=:|.)""".replace("GROUP", _GROUP)
)
_SAME = {
    **dict.fromkeys((r"\cdot", r"\times", "·", "×", r"\ast"), "*"),
    **dict.fromkeys((r"\dfrac", r"\tfrac", r"\nicefrac", r"\sfrac"), r"\frac"),
    **dict.fromkeys((r"\coloneqq", r"\triangleq", r"\equiv", r"\doteq", "≔", "≡"), ":="),
    **dict.fromkeys((r"\le", r"\leq", r"\leqslant", "≤"), "<="),
    **dict.fromkeys((r"\ge", r"\geq", r"\geqslant", "≥"), ">="),
    **{r"\ne": "!=", r"\neq": "!=", r"\eqqcolon": "=:", r"\Pr": r"\mathbbP"},
    **{r"\lt": "<", r"\gt": ">", r"\lvert": "(|", r"\rvert": "|)", r"\vert": "|", "−": "-"},
    **{r"\star": "*", r"\iint": r"\int", r"\cfrac": r"\frac", "′": "'", r"\mid": "given"},
    **{r"\lbrace": r"\{", r"\rbrace": r"\}", r"\lbrack": "[", r"\rbrack": "]"},
    **{"\uff0c": ",", "\uff1b": ";", "\u3002": ".", "\uff0e": "."},  # full-width punctuation
    **{r"\wedge": "and", r"\land": "and", r"\vee": "or", r"\lor": "or"},
}
DEPTH = {
    **dict.fromkeys(("(", "[", "{", r"\{", r"\langle", r"\begin{cases}"), 1),
    **dict.fromkeys((")", "]", "}", r"\}", r"\rangle", r"\end{cases}"), -1),
}
QUALIFIED = "(=)"
PAUSE = r"\;"  # a few thin spaces: they may separate equations, or only factors
CONDITIONS = (
    *("for", "if", "when", "whenever", "assuming", "provided", "unless", "as", "at"),
    "otherwise",
)
EXPLANATIONS = ("where", "with")
CONNECTIVES = (*CONDITIONS, *EXPLANATIONS, "and", "so", "hence", "thus", "therefore", "then")
_AS_PROSE = {r"\forall": "for", r"\therefore": "therefore"}


def tokenize(source: str) -> list[Token]:
    """Kinds: number, letter, word (a name of several letters), prose, gap (a wide space), edge
    (of an environment), row and symbol. An accent is part of a name: `f_hat`."""
    if len(source) > 10 * limits.CHARACTERS:
        raise InputError(f"The LaTeX is longer than the limit of {10 * limits.CHARACTERS:,}.")
    tokens: list[Token] = []
    braces: list[int] = []
    for token in _tokens(source, 0, len(source)):
        if token.text == "{":
            braces.append(len(tokens))
        elif token.text == "}" and braces and _is_idle(tokens, opener := braces.pop()):
            start = tokens.pop(opener).start
            if len(tokens) != opener + 1:
                continue
            inner = tokens.pop()
            token = Token(inner.kind, inner.text, start, token.end)
        while tokens and tokens[-1].text in ACCENTS and is_letter(token):
            accent = tokens.pop()
            name = token.text.lstrip("\\") + "_" + ACCENTS[accent.text]
            token = Token("word", name, accent.start, token.end)
        tokens.append(token)
    return tokens


def is_letter(token: Token) -> bool:
    """Whether it may be the body of a symbol."""
    return token.kind in ("letter", "word") or token.text[1:] in LETTERS and token.text[0] == "\\"


def _is_idle(tokens: list[Token], opener: int) -> bool:
    """Whether the braces that close now group nothing: one symbol, or a whole equation."""
    before = tokens[opener - 1].text if opener else ""
    if len(tokens) == opener + 2:
        return tokens[-1].kind != "number"
    if len(tokens) == opener + 1:
        return before not in ("^", "_")
    if before in ("^", "_") or before[1:].isalpha() and tokens[opener - 1].kind == "symbol":
        return False
    depth = 0
    for at in range(opener + 1, len(tokens)):
        depth += {"{": 1, "}": -1, r"\{": 1, r"\}": -1}.get(tokens[at].text, 0)
        if not depth and tokens[at].text in ("=", ":="):
            return before != "}"
    return False


def _tokens(source: str, start: int, end: int) -> Iterator[Token]:
    for match in re.compile(_TOKEN, re.VERBOSE | re.DOTALL).finditer(source, start, end):
        if match["text"]:
            yield from _text(source, match.start("text") + 1, match.end() - 1, match.start())
        elif match["braced"]:  # without its caption
            yield from _tokens(source, *match.span("braced"))
        elif match["under"]:
            yield from _tokens(source, match.start("operator") + 1, match.end() - 1)
            yield Token("symbol", "_", match.start(), match.end())
            yield from _tokens(source, *match.span("under"))
        elif match["primes"]:
            count = match[0].count("prime") + match[0].count("'")
            yield from [Token("symbol", "'", *match.span())] * count
        elif found := _token(match):
            yield Token(*found, *match.span())


def _text(source: str, start: int, end: int, command: int) -> Iterator[Token]:
    r"""What \text holds: a name or prose, and perhaps formulas between dollars."""
    for match in re.compile(r"\$([^$]*)\$|[^$]+").finditer(source, start, end):
        words = match[0].replace(r"\_", "_").replace("\\ ", " ").strip(" ,.;~")
        span = (command if match.start() == start else match.start(), match.end() + 1)
        if match[1] is not None:
            yield from _tokens(source, *match.span(1))
        elif words.lower() in CONNECTIVES:
            yield Token("prose", words.lower(), *span)
        elif words:
            is_name = re.fullmatch(r"\w+", words) and not match[0].endswith(" ")
            yield Token("word" if is_name else "prose", words, *span)
        elif mark := match[0].strip(" ~\\"):
            yield Token("symbol", mark[0], *span)
        elif match.start() > start:
            yield Token("gap", PAUSE, *span)


def _token(match: re.Match[str]) -> tuple[str, str] | None:
    kind, text = str(match.lastgroup), match[0]
    if sized := match["sized"]:
        bar = {"left": "(|", "right": "|)"}.get(sized) or {"l": "(|", "r": "|)"}.get(sized[-1], "|")
        return ("symbol", bar) if match["bar"] else None
    if match["edge"]:
        return "edge", match["edge"]
    if kind in ("drawn", "colon"):
        return "symbol", r"\sim" if kind == "drawn" else ":="
    if kind == "note":
        return "symbol", _decorated(match["note"])
    if kind in ("word", "old"):
        word = match[kind].replace("\\_", "_").strip(" ,")
        return ("prose" if word in CONNECTIVES else "word", word) if word else None
    if kind in ("bold", "bare", "glued", "doubled"):
        return "symbol", rf"\mathbb{match[kind]}"
    if kind in ("command", "other"):
        if text == r"\dd":
            return "word", "d"
        if text.isalpha():
            return ("letter", text) if text.isascii() else ("symbol", f"\\{spelled_name(text)}")
        return (
            ("prose", _AS_PROSE[text]) if text in _AS_PROSE else ("symbol", _SAME.get(text, text))
        )
    if kind == "pause":
        return "gap", PAUSE
    if kind == "hyp1f1":
        return "word", kind
    if kind in ("skip", "skipped"):
        return None
    return kind, {"gap": r"\quad", "row": r"\\"}.get(kind, text)


def _decorated(note: str) -> str:
    """What = means under a note. Most notes only label a step."""
    words = re.sub(r"\\(?:text|math)?(?:rm|sf)\b|\\text\b|[{}\s]", "", note)
    if words.lower().rstrip(".") in ("def", r"\delta", r"\triangle"):
        return ":="
    # Equal in law, in a limit or in a special case.
    qualified = words in ("d", r"\mathcalD") or re.search(r"[=<>]|\\(?:to|rightarrow)", words)
    return QUALIFIED if qualified else "="

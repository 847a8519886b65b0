"""The commands of formulas that LaTeX, amsmath and amssymb define."""

import re

from se_symbolic.syntax.tex_tokens import LETTERS

_OTHERS = re.findall(
    r"\w+",
    """a AA aa acute AE ae aleph amalg angle approx arccos arcsin arctan arg ast asymp b backslash
    bar Bbb begin beth bf Big big bigcap bigcirc bigcup Bigg bigg Biggl biggl Bigl bigl bigodot
    bigoplus bigotimes bigsqcup bigtriangledown bigtriangleup biguplus bigvee bigwedge binom bmod
    boldsymbol bot bowtie breve bullet c cal cap cdot cdotp cdots cfrac check circ colon cong
    coprod cos cosh cot coth cr csc cup d dagger dashv ddagger ddot ddots deg det dfrac DH dh
    diamond digamma dim div DJ dj do dot doteq dots Downarrow downarrow dp else em emptyset end
    equiv eth exists exp fi flat forall frac frown gcd ge geq geqslant gets gg gimel global grave
    gtrsim H hat hbar hom hookleftarrow hookrightarrow hslash hspace ht i if iff iint IJ ij Im
    imath implies in include inf infty input int it j jmath k ker L l land langle lbrace lbrack
    lceil ldotp le left Leftarrow leftarrow Leftrightarrow leftrightarrow leq leqslant lesssim let
    lfloor lg lim liminf limsup ll ln lnot log Longleftarrow longleftarrow Longleftrightarrow
    longleftrightarrow longmapsto Longrightarrow longrightarrow lor lq lvert mapsto math mathbb
    mathbf mathcal mathfrak mathit mathring mathrm mathsf matrix max mid min mod models mp nabla
    natural ne nearrow neg neq newif NG ng ni nonumber not notin nwarrow O o odot OE oe oint ominus
    operatorname oplus or oslash otimes over overbrace overleftarrow overline overrightarrow owns P
    parallel partial perp pm pmb pmod Pr prec preceq prime prod propto qquad quad r rangle rbrace
    rbrack rceil Re rfloor right Rightarrow rightarrow rm rq rvert S sb sc searrow sec setminus sf
    sharp sim simeq sin sinh skew sl smallint smile sp sqcap sqcup sqrt sqsubseteq sqsupseteq SS ss
    star subset subseteq succ succeq sum sup supset supseteq surd swarrow t tan tanh text tfrac TH
    th therefore tilde times to top triangle triangleleft triangleq triangleright tt u underbrace
    underline underset Uparrow uparrow Updownarrow updownarrow uplus v varDelta varGamma varLambda
    varOmega varPhi varPi varpi varPsi varSigma varTheta varUpsilon varXi vdash vdots vec vee Vert
    vert wd wedge widehat widetilde wp wr xrightarrow""",
)
PREDEFINED = frozenset(rf"\{name}" for name in (*LETTERS, *_OTHERS))

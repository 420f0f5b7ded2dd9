"""The letters of mathematics that are not on the keyboard, and TeX's commands for them."""

_NAMES = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda "
    "mu nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega ell hbar "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
LETTER_COMMANDS = {
    letter: "\\" + name
    for letter, name in zip(
        "αβγδϵεζηθϑικϰλμνξπϖρϱσςτυϕφχψωℓℏΓΔΘΛΞΠΣΥΦΨΩ", _NAMES.split(), strict=True
    )
}

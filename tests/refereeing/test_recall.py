"""A check that reuses an earlier one gives what a fresh check gives."""

import pytest

from sharpen_sym.refereeing import recall
from sharpen_sym.refereeing.symbols.resolving.table import Usage
from sharpen_sym.refereeing.symbols.setting import Setting

PAPER = r"""Let $w = 1/(v + \tau^2)$ and $u = 2v$. Then
\[ 1 - v w = \frac{v + \tau^2 - v}{v + \tau^2} = \tau w. \]
For any matrix $S$ of size $n \times n$, and $B \in \mathbb{R}^{n \times p}$,
\[ (B^\top S B)^\top = B^\top S B. \]
Besides, \[ u^2 + \mu u = 4 v^2 \] and \[ \Gamma(a + 1) = a \Gamma(a), \]
while \[ \sum_{i=1}^n x_i + c = n c + \sum_{i=1}^n x_i \]
and \[ \mathrm{E}[XY] = \mathrm{E}[X] \mathrm{E}[Y]. \]
"""
EDITS = {
    "new lines": ("Let", "Some words.\n\nWith $z = 3$.\n\nLet"),
    "spaces, which move the fix": (r"= \tau w", r"= \,  \tau  w"),
    "the step": (r"\tau w", r"\tau^2 w"),
    "a definition": ("u = 2v", "u = 3v"),
    "a kind": ("any matrix", "a symmetric matrix"),
    "words": ("Besides,", "Here $X$ and $Y$ are independent. Besides,"),
    "a later use of a letter": ("E}[Y]. \\]", r"E}[Y]. \] Here $\Gamma$ is the gain."),
    "a comment": ("Let", "% sharpen: define mu = 0\nLet"),
}


@pytest.fixture(scope="module")
def memory(referee):
    with recall.using(memory := recall.Memory()):
        referee.document(PAPER)
    return memory


@pytest.mark.parametrize("edit", EDITS)
def test_after_an_edit(referee, memory, edit):
    edited = PAPER.replace(*EDITS[edit])
    assert edited != PAPER
    fresh = referee.document(edited)
    with recall.using(memory):
        assert referee.document(edited) == fresh


def test_steps_that_an_edit_does_not_bear_on_are_not_computed(referee, memory, monkeypatch):
    monkeypatch.setattr(Setting, "__init__", None)
    with recall.using(memory):
        faults = referee.faults("Some words on $\\zeta(b)$.\n\n" + PAPER)
    assert faults[0].assumed == ("w = 1/(v + τ²) (line 3)",)


def test_a_search_is_not_reused_if_it_looked_up_what_has_changed():
    searches = []

    @recall.step
    @recall.costly
    def is_called(usage):
        searches.append(usage)
        return "q" in usage.functions and {"q"} <= usage.functions and usage.says("call")

    asked = [("call", "q"), ("a call", "qr"), ("call", "r"), ("none", "q")]
    with recall.using(recall.Memory()):
        usages = (recall.viewed(Usage(words, functions=set(names))) for words, names in asked)
        assert [*map(is_called, usages)] == [True, True, False, False]
    assert len(searches) == 3


def test_costly_calls_read_nothing_that_their_keys_lack(referee, monkeypatch):
    def guarded(self, name):
        is_costly = recall._tape and recall._tape.is_busy
        unread = [names for kind, names in recall.UNREAD.items() if kind in type(self).__mro__]
        assert not (is_costly and name in unread[0]), f"{name} is read"
        return object.__getattribute__(self, name)

    for kind in recall.UNREAD:
        monkeypatch.setattr(kind, "__getattribute__", guarded, raising=False)
    with recall.using(recall.Memory()):
        assert referee.faults(PAPER)

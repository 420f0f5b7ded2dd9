"""The verifier checks every identity that the search may apply."""

import pytest
import sympy as sp

from sharpen_sym import verify
from sharpen_sym.export.ir import forms
from sharpen_sym.export.rewrite import rules
from sharpen_sym.symbolic import written

pytestmark = pytest.mark.slow


def unmarked(node):
    name = forms.name_of(node)
    if name in ("logs", "log_ratio"):
        return forms.apply("log", *node.args)
    return node.args[0] if name in ("simple", "grouped") else node


def verdict_on(rule):
    sides = (forms.to_expression(written.transform(s, unmarked)) for s in (rule.left, rule.right))
    return verify(sp.Eq(*sides, evaluate=False), rule.holds.split(", ") if rule.holds else [], 3)


@pytest.mark.parametrize("rule", rules.SINGLE + rules.DIFFERENCES, ids=lambda rule: rule.name)
def test_rule(rule):
    verdict = verdict_on(rule)
    assert verdict.status in ("proved", "tested"), verdict.reason


def test_a_wrong_rule_would_be_caught():
    rule = rules.Rule("wrong", rules.f.erf(rules.a), rules.f.erfc(rules.a) - 1)
    assert verdict_on(rule).status == "refuted"

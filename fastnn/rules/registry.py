"""Every built-in rule, and those of the user's plug-ins."""

from collections.abc import Iterable

from fastnn.errors import InputError
from fastnn.rules import adam, bfgs, bp, cg, dg, filters, lm, quickprop, rprop, scg
from fastnn.rules.definition import Rule
from fastnn.rules.plugins import load_plugin

RULES = {
    rule.name: rule
    for rule in (
        bp.RULE,
        cg.RULE,
        filters.H2,
        filters.HINF,
        filters.EKF,
        dg.RULE,
        lm.RULE,
        rprop.RULE,
        quickprop.RULE,
        scg.RULE,
        bfgs.RULE,
        adam.RULE,
    )
}


def rules_with(plugins: Iterable[str]) -> dict[str, Rule]:
    rules = dict(RULES)
    for path in dict.fromkeys(plugins):
        for rule in load_plugin(path):
            if rule.name in rules:
                raise InputError(f"{path}: there is already a rule named {rule.name!r}")
            rules[rule.name] = rule
    return rules

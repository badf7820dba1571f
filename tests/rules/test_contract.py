import pytest

from fastnn.rules.registry import RULES
from fastnn.studies.contract import check_rule

REFUSALS = {
    "cg": {"lowers the error in float32"},
    "bfgs": {"lowers the error in float32"},
    "dg": {"lowers the error of a deep network"},
}


@pytest.mark.parametrize("name", RULES)
def test_rule_keeps_the_contract(name):
    findings = list(check_rule(RULES[name]))
    assert [finding for finding in findings if finding.verdict == "fail"] == []
    assert {f.promise for f in findings if f.verdict == "refused"} == REFUSALS.get(name, set())

"""`fastnn check-rule`."""

from pathlib import Path

import click

from fastnn.errors import FastnnError, unknown
from fastnn.rules.registry import RULES, rules_with
from fastnn.studies.contract import check_rule


@click.command("check-rule")
@click.argument("rule", metavar="FILE.py|NAME", required=False)
@click.option("--plugin", metavar="FILE.py", help="The file, where NAME is one of its rules.")
def command(rule: str | None, plugin: str | None) -> None:
    """Run the contract tests on a plug-in's rules, or on a built-in one.

    \b
    Example:
      fastnn check-rule nesterov.py
    """
    if rule and not plugin and rule not in RULES and Path(rule).suffix:
        rule, plugin = None, rule
    if not (rule or plugin):
        raise click.UsageError("Name a plug-in file or a rule.")
    plugins = [plugin] if plugin else []
    rules = rules_with(plugins)
    if rule and rule not in rules:
        raise unknown("rule", rule, rules)
    failures = 0
    for name in [rule] if rule else [name for name in rules if name not in RULES]:
        for finding in check_rule(rules[name], plugins):
            detail = f": {finding.detail}" if finding.detail else ""
            click.echo(f"{finding.verdict:8} {finding.spec} {finding.promise}{detail}")
            failures += finding.verdict == "fail"
    if failures:
        raise FastnnError(f"{failures} of the contract tests failed")

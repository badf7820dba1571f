"""Which columns of a table are its inputs, targets and groups."""

from dataclasses import dataclass

from fastnn.data.options import DataOptions
from fastnn.data.table import Table, listing
from fastnn.errors import InputError


@dataclass(frozen=True)
class Roles:
    inputs: list[str]
    targets: list[str]
    group: str | None
    categorical: frozenset[str]
    weight: str | None = None

    @property
    def used(self) -> list[str]:
        groups = [] if self.group is None else [self.group]
        return list(dict.fromkeys(self.inputs + self.targets + groups))


def choose_roles(table: Table, options: DataOptions, weight: str | None = None) -> Roles:
    dropped = table.resolve(options.drop)
    targets = table.resolve(options.target) or [n for n in table.targets if n not in dropped]
    if not targets:
        choices = listing(list(table.columns)) if table.named else f"1 to {len(table.columns)}"
        raise InputError(f"name the column of {table.name} to predict with --target: {choices}")
    group = _one_column(table, "--split-by", options.split_by)
    weight = _one_column(table, "--weight", weight)
    chosen = table.resolve(options.inputs)
    for option, names in (("--inputs", chosen), ("--drop", dropped)):
        for name in (name for name in targets if name in names):
            raise InputError(f"column {name!r} is both a target and in {option}; choose one")
    if weight in targets or weight in chosen:
        role = "a target" if weight in targets else "in --inputs"
        raise InputError(f"column {weight!r} is both the weight and {role}; choose one")
    excluded = {*targets, *dropped, weight, None if chosen else group}
    inputs = [name for name in chosen or table.input_names if name not in excluded]
    if not inputs:
        raise InputError(f"{table.name} has no column left to be an input; a network needs one")
    categorical = table.categorical.union(table.resolve(options.categorical))
    return Roles(inputs, targets, group, categorical, weight)


def _one_column(table: Table, option: str, reference: str | None) -> str | None:
    names = table.resolve([] if reference is None else [str(reference)])
    if len(names) > 1:
        raise InputError(f"{option} takes one column, not {listing(names)}")
    return next(iter(names), None)


def match_columns(table: Table, wanted: list[str], order: list[str]) -> Table:
    """The `wanted` columns of a further table: by name or, if it has none, by place in `order`."""
    if not table.named:
        # `order` may list the inputs alone, or the inputs and the targets.
        for own in (table.input_names, table.data_names):
            if len(own) == len(order):
                position = dict(zip(order, own, strict=True))
                return table.renamed({name: position[name] for name in wanted})
        if table.targets or any(name not in table.columns for name in wanted):
            raise miscounted(table, order)
    names = {}
    for name in wanted:
        if (found := table.find(name)) is None:
            raise InputError(
                f"{table.name} has no column {name!r}, which the network needs; "
                f"its columns are {listing(list(table.columns))}"
            )
        names[name] = found
    return table.renamed(names)


def miscounted(table: Table, order: list[str]) -> InputError:
    return InputError(
        f"{table.name} has {len(table.data_names)} columns and no names for "
        f"them; give it these {len(order)}, in order or by name: {listing(order)}"
    )

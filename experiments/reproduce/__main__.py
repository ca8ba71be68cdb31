"""What each of the scripts `experiments/NAME.sh` runs."""

import inspect
import sys
from collections.abc import Callable
from functools import partial

from absl import flags

from skipflow_tf.commands import launch

from . import beyond_paper, figures, marking, other_tables, rebuild, search, table2
from .experiment import FIGURE2, FIGURE3, RECIPE_SEARCH, TABLE4, TRAIT_SWEEP
from .sweeping import file_flags, sweep_flags

Run = Callable[[flags.FlagValues], int | None]

# For each script its function, whose docstring is its --help, and what defines its flags.
COMMANDS: dict[str, tuple[Run, Callable[[], flags.FlagValues]]] = {
    "table1": (other_tables.run_table1, partial(file_flags, "table1")),
    "table2": (table2.run_table2, table2.table2_flags),
    "significance": (table2.run_significance, table2.significance_flags),
    "table3": (other_tables.run_table3, other_tables.table3_flags),
    "table4": (other_tables.run_table4, partial(sweep_flags, TABLE4)),
    "figure2": (figures.run_figure2, partial(sweep_flags, FIGURE2)),
    "figure3": (figures.run_figure3, partial(sweep_flags, FIGURE3)),
    "search": (search.run_search, search.search_flags),
    "recipes": (search.run_recipes, partial(sweep_flags, RECIPE_SEARCH)),
    "traits": (beyond_paper.run_traits, partial(sweep_flags, TRAIT_SWEEP)),
    "cross_prompt": (beyond_paper.run_cross_prompt, partial(file_flags, "cross_prompt")),
    "marking": (marking.run_marking, marking.marking_flags),
    "built_in": (marking.run_built_in, marking.built_in_flags),
    "rebuild": (rebuild.run_rebuild, rebuild.rebuild_flags),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(f"error: name one of {', '.join(COMMANDS)}.")
    run, define_flags = COMMANDS[sys.argv.pop(1)]
    given = define_flags()
    launch(partial(run, given), given, inspect.getdoc(run) or "")


if __name__ == "__main__":
    main()

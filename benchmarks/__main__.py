"""Print the benchmarks as Markdown tables: python -m benchmarks [section ...]."""

import sys

from benchmarks import fits, intervals, refusals, studies, tricks

SECTIONS = {
    section.__name__: section
    for section in (
        fits.large,
        fits.other,
        fits.inputs,
        fits.untidy,
        fits.resampling,
        intervals.intervals,
        refusals.refusals,
        studies.simulation,
        studies.theory,
        tricks.tricks,
    )
}

for name in sys.argv[1:] or SECTIONS:
    print(f"\n| {name} | rarelogit, ms | fastest peer | ms | ratio |\n|---|--:|---|--:|--:|")
    SECTIONS[name]()

"""The manual's table of distributions is the one that the checker has."""

import re
from pathlib import Path

import pytest

from sharpen_sym import verify
from sharpen_sym.catalog.distributions import family_names

PAGE = Path(__file__).parents[3] / "docs" / "matrices-and-probability.md"
SECTION = PAGE.read_text("utf-8").partition("## Distributions")[2].partition("\n## ")[0]
ROWS = [line.split("|")[1:-1] for line in SECTION.splitlines() if line.startswith("|")][2:]
EXAMPLES = [
    (distribution.strip(" `"), claim.strip(" `"))
    for *_, distribution, claim in ROWS
    if distribution.strip()
]


def test_each_distribution_has_one_row():
    listed = [
        {family_names()[name.lower()] for name in re.findall("`(.*?)`", row[1])} for row in ROWS
    ]
    assert sorted(family for (family,) in listed) == sorted(set(family_names().values()))


@pytest.mark.parametrize(("distribution", "claim"), EXAMPLES)
def test_parameters_are_as_listed(distribution, claim):
    assert verify(claim, [f"X ~ {distribution}"]).status.holds

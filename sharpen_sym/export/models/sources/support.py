"""Helpers that only models need."""

from sharpen_sym.export.languages.dialects import STAN, C

# What a file needs if its code holds these words.
SUPPORT = {
    C: {
        "ss_highest(": """\
static int ss_highest(const double *values, int count) {
    int best = 0;
    for (int k = 1; k < count; k++) if (values[k] > values[best]) best = k;
    return best;
}"""
    },
    STAN: {
        "ss_highest(": """\
// Counted from 0.
int ss_highest(array[] real values, int count) {
  int best = 1;
  for (k in 2:count) if (values[k] > values[best]) best = k;
  return best - 1;
}""",
    },
}

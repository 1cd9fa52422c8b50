"""From the runs of either engine to estimates: warm-up, intervals, replications and paths."""

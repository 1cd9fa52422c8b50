"""Finding plans and rosters, and trying them under other settings and on other days."""

"""Tables with one row per box, from data frames or from files."""

"""Makes two sides comparable: one encoding of ids, one unit, and the checks that they fit."""

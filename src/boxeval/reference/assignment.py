"""The Hungarian method: H. W. Kuhn, Naval Research Logistics Quarterly 2, 1955."""

from __future__ import annotations

import math

Matrix = list[list[float]]


def best_assignment(weights: Matrix) -> list[tuple[int, int]]:
    """Finds the one-to-one assignment with the largest total weight.

    Each row and each column has a budget (its dual variable). The two budgets of a pair add up to
    at least its weight, and the excess is the pair's slack. An assignment is the best if it uses
    only pairs without slack, and leaves out only columns whose budget is zero.

    Args:
        weights: A matrix, as a list of rows.

    Returns:
        The (row, column) pairs, sorted by row.

    Example:
        >>> best_assignment([[0.8, 0.6], [0.5, 0.1]])
        [(0, 1), (1, 0)]
    """
    if not weights or not weights[0]:
        return []
    rows, columns = len(weights), len(weights[0])
    if rows > columns:
        transposed = [list(column) for column in zip(*weights, strict=True)]
        return sorted((row, column) for column, row in best_assignment(transposed))

    row_budget = [max(row) for row in weights]
    column_budget = [0.0] * columns
    row_of: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for root in range(rows):
        # Grow a tree of pairs without slack from the new row until it reaches a free column.
        tree_rows = [root]
        tree_columns: list[int] = []
        slack = dict.fromkeys(range(columns), math.inf)
        reached_from: dict[int, int] = {}
        while True:
            row = tree_rows[-1]
            for column in slack:
                gap = row_budget[row] + column_budget[column] - weights[row][column]
                if gap < slack[column]:
                    slack[column], reached_from[column] = gap, row
            nearest = min(slack, key=slack.__getitem__)
            step = slack.pop(nearest)
            for row in tree_rows:
                row_budget[row] -= step
            for column in tree_columns:
                column_budget[column] += step
            for column in slack:
                slack[column] -= step
            if nearest not in row_of:
                break
            tree_columns.append(nearest)
            tree_rows.append(row_of[nearest])

        # Walk the path back to the root, and assign each row to the column that it reached.
        free: int | None = nearest
        while free is not None:
            row = reached_from[free]
            row_of[free] = row
            column_of[row], free = free, column_of.get(row)
    return sorted(column_of.items())

"""Draws the README's chart from the first table of docs/performance.md."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"

lines = (DOCS / "performance.md").read_text().partition("|---")[2].partition("\n\n")[0]
rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines.splitlines()[1:]]
names = [row[0].replace("`", "") for row in rows]
ratios = [float(row[3].rstrip("×")) for row in rows]

figure = Figure(figsize=(8, 0.9 + 0.26 * len(rows)), layout="constrained")
axes = figure.subplots()
axes.bar_label(axes.barh(names, ratios, color="#0072b2"), [row[3] for row in rows], padding=3)
axes.axvline(1, color="black", linewidth=0.8)
axes.set(xlabel="Times faster than the fastest peer, on two cores", ylim=(len(rows) - 0.4, -0.6))
axes.margins(x=0.1)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "images" / "speed.png", dpi=110)

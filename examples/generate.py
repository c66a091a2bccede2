"""Writes the synthetic data in this folder: three short clips, and a small COCO data set."""

import json
from itertools import count
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
COURT = np.array([[0, 0], [15, 0], [15, 11], [0, 11]], dtype=float)  # Metres.
CAMERA = np.array([[48.0, -30.0, 280.0], [0.0, 16.0, 290.0], [0.0, -0.03, 1.0]])


def to_image(points):
    projected = np.column_stack([points, np.ones(len(points))]) @ CAMERA.T
    return projected[:, :2] / projected[:, 2:], 1 / projected[:, 2]


def standing_at(points):
    """x, y, width and height of people standing at these points of the floor."""
    feet, scale = to_image(points)
    width, height = 38 * scale, 96 * scale
    return np.column_stack([feet[:, 0] - width / 2, feet[:, 1] - height, width, height])


def write_clip(name, rng, frames=100, players=6):
    position = rng.uniform([2, 1], [13, 10], (players, 2))
    velocity = np.zeros((players, 2))
    onlookers = np.array([[-1.2, rng.uniform(2, 8)], [rng.uniform(3, 12), -1.4], [15.7, 3.0]])
    hidden = np.zeros(players, dtype=bool)
    truth, found = [], []
    ids, last_seen, unused_ids = np.arange(1, players + 1), np.zeros(players), count(players + 4)
    for frame in range(1, frames + 1):
        velocity = 0.95 * velocity + rng.normal(0, 0.03, (players, 2))
        position = (position + velocity).clip([-0.2, -0.2], [15.2, 11.2])
        hidden ^= rng.random(players) < np.where(hidden, 0.12, 0.012)  # Misses come in runs.
        boxes = standing_at(position)
        truth += [[frame, track, *box, 1] for track, box in enumerate(boxes, 1)]

        # The tracker forgets a player after ten frames, and a second box on one starts a track.
        for player in np.flatnonzero(~hidden & (frame - last_seen > 10)):
            ids[player] = next(unused_ids)
        last_seen[~hidden] = frame
        seen = [(ids[k], boxes[k], rng.beta(8, 2), 0.05) for k in np.flatnonzero(~hidden)]
        doubled = boxes[rng.random(players) < 0.06]
        seen += [(next(unused_ids), box, rng.beta(2, 4), 0.2) for box in doubled]
        for track, box in enumerate(standing_at(onlookers), players + 1):
            seen += [(track, box, rng.beta(5, 4), 0.05)] if rng.random() < 0.6 else []
        for track, box, score, error in seen:
            shifted = box + rng.normal(0, error, 4) * np.tile(box[2:], 2)
            found.append([frame, track, *shifted, score])

    for side, rows, last in (("gt", truth, "%d"), ("pred", found, "%.2f")):
        (HERE / "clip" / side).mkdir(parents=True, exist_ok=True)
        layout = ",".join(["%d", "%d", *["%.1f"] * 4, last])
        np.savetxt(HERE / "clip" / side / f"{name}.txt", rows, fmt=layout)


def write_court():
    court = {
        "image_points": to_image(COURT)[0].round(2).tolist(),
        "world_points": COURT.tolist(),
        "polygon": COURT.tolist(),
        "margin": 0.5,
    }
    (HERE / "clip" / "court.json").write_text(json.dumps(court) + "\n")


def write_coco(rng, images=40):
    names = ["person", "bicycle", "dog"]
    annotations, predictions = [], []

    def scattered():
        size = rng.lognormal(4, 0.7, 2).clip(8, 300)
        return np.r_[rng.random(2) * ([640, 480] - size), size].round(1)

    def predict(image, label, box, score):
        record = {"image_id": image, "category_id": label, "bbox": box.round(1).tolist()}
        predictions.append(record | {"score": round(score, 3)})

    for image in range(1, images + 1):
        for _ in range(rng.poisson(4)):
            box, label = scattered(), int(rng.choice([1, 1, 1, 2, 3]))
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": label,
                    "bbox": box.tolist(),
                    "area": round(box[2] * box[3], 2),
                    "iscrowd": int(rng.random() < 0.03),
                }
            )
            for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2])):
                error = rng.uniform(0.02, 0.16)
                called = label if rng.random() < 0.93 else label % 3 + 1
                shifted = box + rng.normal(0, error, 4) * np.tile(box[2:], 2)
                predict(image, called, shifted, rng.beta(6, 2) * (1 - 2 * error))
        for _ in range(rng.poisson(1.5)):
            predict(image, int(rng.integers(1, 4)), scattered(), rng.beta(2, 4))

    def describe(image):
        """With LVIS's lists, so that every protocol can score this one data set."""
        present = {each["category_id"] for each in annotations if each["image_id"] == image}
        absent = [label for label in (1, 2, 3) if label not in present and rng.random() < 0.5]
        size = {"width": 640, "height": 480}
        lists = {"neg_category_ids": absent, "not_exhaustive_category_ids": []}
        return {"id": image, "file_name": f"{image:03}.jpg", **size, **lists}

    dataset = {
        "info": {"description": "Synthetic boxes"},
        "images": [describe(image) for image in range(1, images + 1)],
        "categories": [
            {"id": label, "name": name, "frequency": "fcr"[label - 1]}
            for label, name in enumerate(names, 1)
        ],
        "annotations": annotations,
    }
    (HERE / "coco").mkdir(exist_ok=True)
    (HERE / "coco" / "annotations.json").write_text(json.dumps(dataset) + "\n")
    (HERE / "coco" / "predictions.json").write_text(json.dumps(predictions) + "\n")


def write_yolo(images=6):
    """The first images of the COCO example, as a YOLO project and the labels that `val` saves."""
    dataset, predictions = (
        json.loads((HERE / "coco" / f"{name}.json").read_text())
        for name in ("annotations", "predictions")
    )
    for folder, records in (("labels/val", dataset["annotations"]), ("predictions", predictions)):
        (HERE / "yolo" / folder).mkdir(parents=True, exist_ok=True)
        for image in range(1, images + 1):
            lines = []
            for record in (each for each in records if each["image_id"] == image):
                x, y, width, height = np.divide(record["bbox"], [640, 480, 640, 480])
                box = " ".join(f"{v:.5f}" for v in (x + width / 2, y + height / 2, width, height))
                lines.append(f"{record['category_id'] - 1} {box} {record.get('score', '')}".strip())
            (HERE / "yolo" / folder / f"{image:03}.txt").write_text("\n".join([*lines, ""]))
    names = ", ".join(each["name"] for each in dataset["categories"])
    (HERE / "yolo" / "data.yaml").write_text(f"val: images/val\nnames: [{names}]\n")


if __name__ == "__main__":
    for seed, name in enumerate(["morning", "noon", "evening"]):
        write_clip(name, np.random.default_rng(seed))
    write_court()
    write_coco(np.random.default_rng(3))
    write_yolo()

"""What files of video say about their classes, benchmark and frames is used."""

import pytest
from scenes import counts

from boxeval import (
    Boxes,
    Evaluator,
    InputError,
    evaluate,
    evaluate_files,
    false_alarms,
    mean_average_precision,
    miss_runs,
    read,
)
from boxeval.formats import convert, read_pair

A, B = [10, 10, 30, 30], [50, 50, 70, 70]


@pytest.mark.parametrize(("names", "right"), [("cat\ndog\n", (0, 2, 2)), ("dog\ncat\n", (2, 0, 0))])
def test_cvat_s_mot_export(save, names, right):
    row = "1,{0},{1},{1},20,20,1,{0},1.0\n"
    save("a/gt/labels.txt", "cat\ndog\n")
    save("p/gt/labels.txt", names)
    a = save("a/gt/gt.txt", row.format(1, 10) + row.format(2, 50))
    p = save("p/gt/gt.txt", row.format(2, 10) + row.format(1, 50))
    assert counts(evaluate(read(a.parents[1]), read(p))) == right


@pytest.mark.parametrize("tail", ["0,-1", "1,1", "-1,-1,-1"])
def test_a_class_column_that_is_only_filled_in(save, tail):
    a = read(save("a.txt", "1,1,10,10,20,20,1,1,1\n2,1,10,10,20,20,1,1,1\n"))
    p = read(save("p.txt", f"1,1,10,10,20,20,.9,{tail}\n2,1,10,10,20,20,.9,{tail}\n"))
    assert evaluate(a, p).tp == evaluate(a, Boxes([A, A], frame=[1, 2], label="person")).tp == 2


MOT17 = "".join(
    f"1,{k},{100 * k},10,20,40,{int(k == 1)},{label},1\n" for k, label in enumerate((1, 3, 9, 7), 1)
)
ON_EACH = "".join(f"1,{k},{100 * min(k, 4)},10,20,40,0.{9 - k},-1,-1,-1\n" for k in range(1, 6))


def test_mot17_is_prepared_as_the_benchmark_does(save, tmp_path):
    paths = (
        save("gt/MOT17-02-SDP/gt/gt.txt", MOT17).parents[2],
        save("p/MOT17-02-SDP.txt", ON_EACH).parent,
    )
    for path, name in zip(paths, "ap", strict=True):
        convert(path, tmp_path / f"{name}.parquet")
        convert(
            path, tmp_path / f"{name}.json", role="predictions" if name == "p" else "annotations"
        )
    evaluator = Evaluator()
    evaluator.update(*read_pair(*paths))
    for result in (
        evaluate(*read_pair(*paths)),
        evaluate(*read_pair(*paths), backend="python"),
        evaluate_files(*paths),
        evaluator.compute(),
        evaluate_files(tmp_path / "a.parquet", tmp_path / "p.parquet"),
        evaluate_files(tmp_path / "a.json", tmp_path / "p.json"),
    ):
        assert (counts(result), result.settings.benchmark) == ((1, 3, 0), "mot17")
    for protocol in ("coco", "voc12", "plain"):
        result = mean_average_precision(*read_pair(*paths), protocol=protocol)
        assert result.per_class["predictions"].to_pylist() == [4]


def test_mot_classes_that_could_mean_either(save):
    sides = read_pair(save("gt.txt", MOT17), save("p.txt", ON_EACH))
    with pytest.raises(InputError, match=r"benchmark='mot17'.*benchmark='none'"):
        evaluate(*sides)
    found = {name: counts(evaluate(*sides, benchmark=name)) for name in ("none", "mot15", "mot20")}
    assert found == {"none": (1, 0, 0), "mot15": (1, 4, 0), "mot20": (1, 3, 0)}


def test_kitti_is_prepared_as_the_benchmark_does(save):
    def row(name, x, height=50, truncated=0, occluded=0):
        return f"0 {x} {name} {truncated} {occluded} 0 {x} 0 {x + 50} {height} 1 1 1 1 1 1 0"

    a = [row("Car", 0), row("Van", 100), row("Car", 200, occluded=3), row("Car", 300, truncated=1)]
    a += [
        row("DontCare", 400, 200),
        row("Pedestrian", 500),
        row("Cyclist", 600),
        row("Person", 700),
    ]
    p = [row("Car", x) for x in (0, 100, 200, 300, 400, 600)] + [row("Car", 800, 25)]
    p += [row("Pedestrian", 700), row("Pedestrian", 100), row("Cyclist", 600)]
    paths = save("a.txt", "\n".join(a)), save("p.txt", " 0.9 \n".join([*p, ""]))
    result = evaluate(*read_pair(*paths))
    assert result.per_class.select(["label", "tp", "fp", "fn"]).to_pylist() == [
        {"label": "Car", "tp": 1, "fp": 1, "fn": 0},
        {"label": "Pedestrian", "tp": 0, "fp": 1, "fn": 1},
    ]


def test_seqinfo_gives_the_length_rate_and_size(save, tmp_path):
    save("gt/a/seqinfo.ini", "[Sequence]\nframeRate=25\nseqLength=50\nimWidth=200\nimHeight=100\n")
    a = read(save("gt/a/gt/gt.txt", "3,1,20,10,40,20,1\n4,1,20,10,40,20,1\n").parents[2])
    a.write(tmp_path / "a.parquet")
    p = Boxes([[0.1, 0.1, 0.3, 0.3], [0.7] * 4], frame=[3, 9], sequence="a", normalized=True)
    for annotations in (a, read(tmp_path / "a.parquet")):
        result = evaluate(annotations, p)
        alarms = false_alarms(result)
        assert (counts(result), alarms.frames, alarms.per_hour) == ((1, 1, 1), 50, 1800)
        assert miss_runs(result).rows[0]["seconds"] == 0.04
    with pytest.raises(InputError, match="annotations are for frames 1 to 50"):
        evaluate(a, Boxes([A, A], frame=[3, 51], sequence="a"))


def cvat(frames, meta=""):
    box = '<box frame="{0}" xtl="{1}" ytl="10" xbr="{2}" ybr="30"/>'
    boxes = "".join(box.format(frame, 40 * frame, 40 * frame + 20) for frame in frames)
    task = f"<meta><task><mode>interpolation</mode>{meta}</task></meta>"
    return f'<annotations>{task}<track id="0" label="ball">{boxes}</track></annotations>'


def mot(frames, first=0):
    return "".join(f"{frame + first},1,{40 * frame},10,20,20,0.9\n" for frame in frames)


def test_cvat_with_a_step(save):
    meta = (
        "<start_frame>0</start_frame><stop_frame>15</stop_frame><frame_filter>step=5</frame_filter>"
    )
    a = read(save("a.xml", cvat([0, 5, 10], meta)))
    result = evaluate(a, read(save("p.txt", mot(range(11)))))
    assert (counts(result), result.settings.scope) == ((3, 0, 0), "annotated")
    assert counts(evaluate(a, read(save("p.txt", mot(range(16)))))) == (3, 1, 0)
    with pytest.raises(InputError, match="in steps of 5"):
        evaluate(a, read(save("p.txt", mot(range(3)))))


def test_cvat_against_mot_with_the_first_boxes_on_the_third_frame(save):
    sides = read(save("a.xml", cvat(range(2, 8)))), read(save("p.txt", mot(range(2, 8), 1)))
    with pytest.raises(InputError, match="frame_offset=-1,"):
        evaluate(*sides)
    assert counts(evaluate(*sides, frame_offset=-1)) == (6, 0, 0)


@pytest.mark.parametrize(("count", "frames"), [(20, 20), (3, 11)])
def test_false_alarms_count_the_frames_of_a_stride(count, frames):
    boxes = Boxes([A] * count, frame=range(1, 5 * count, 5))
    assert false_alarms(evaluate(boxes, boxes)).frames == frames

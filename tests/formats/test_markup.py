import numpy as np
import pytest
from scenes import image_sizes, listed

from boxeval import InputError, evaluate, read
from boxeval.formats import read_pair


def box(*corners):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=False)
    return "<bndbox>" + "".join(f"<{tag}> {value}\n</{tag}>" for tag, value in sides) + "</bndbox>"


def voc(*objects):
    inner = "".join(f"\n  <object>{text}</object>" for text in objects)
    return f"<annotation>\n <size><width>100</width><height>50</height></size>{inner}</annotation>"


CAT = "<name>cat</name>" + box(1, 2, 3, 4)


def test_voc_structure(save, small_blocks):
    part = f"<part><name>head</name>{box(5, 5, 6, 6)}</part>"
    save("v/a.xml", voc(f"{part}<name>R&amp;D</name>{box(1, 2, 30, 40)}<difficult>1</difficult>"))
    save("v/b.xml", voc())
    save("v/c.xml", "<annotation><size><width>0</width><height>0</height></size></annotation>")
    boxes = read(save("v/d.XML", "\ufeff" + voc(CAT, CAT.replace("> 1", ">1,5"))).parent)
    assert boxes.boxes.tolist() == [[1, 2, 30, 40], [1, 2, 3, 4], [1.5, 2, 3, 4]]
    assert boxes.label.tolist() == ["R&D", "cat", "cat"]
    assert (boxes.frame.tolist(), boxes.ignore.tolist()) == (["a", "d", "d"], [True, False, False])
    assert list(boxes.frame_names) == ["a", "b", "c", "d"]
    np.testing.assert_array_equal(image_sizes(boxes)[1:3], [[100, 50], [np.nan] * 2])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf8", "utf-16", "iso-8859-1", "windows-1252", "GBK"]
)
def test_declared_encodings(save, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + voc(CAT.replace("cat", "café"))
    assert read(save("a.xml", text.encode(encoding))).label.tolist() == ["café"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (voc(CAT, CAT)[:-20], "line 12.*cut short"),
        ("", "not valid XML"),
        (voc(CAT, "<name>cat</name>" + box(1, 2, 3)), "object 2: has no <ymax>"),
        (voc(CAT, box(1, 2, 3, 4)), "object 2: has no <name>"),
        (voc(CAT + box(1, 2, 3, 4), "<name>cat</name>"), "object 1: has more than one <xmin>"),
        (voc(CAT.replace("> 1", ">x")), "object 1: got <xmin> 'x'"),
        (voc(CAT.replace("> 1", ">9")), "object 1: .*drop_invalid"),
        (voc(CAT + "<difficult>maybe</difficult>"), "'maybe'"),
        (voc(CAT) * 2, "Extra content"),
        (voc(CAT) + "</_>", "not valid XML"),
        (voc(CAT) + "text</a>", "not valid XML"),
        (voc(CAT).removesuffix("</annotation>"), "cut short"),
        ("<svg/>", "outermost element is <annotation>"),
        ("<annotation>" + "<a>" * 100_000, "limit of 256"),
    ],
    ids=range(14),
)
def test_voc_errors_name_the_file(save, small_blocks, text, cause):
    for name in "abcde":
        save(f"v/{name}.xml", voc(CAT))
    with pytest.raises(InputError, match=rf"e\.xml.*{cause}"):
        read(save("v/e.xml", text).parent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16be"])
@pytest.mark.parametrize("entity", ['"cat"', 'SYSTEM "other.txt"'])
@pytest.mark.parametrize("root", ["annotation", "annotations"])
def test_entities_are_not_expanded(save, encoding, entity, root):
    save("other.txt", "<unclosed>")  # Loading it would give another error.
    body = voc(CAT.replace("cat", "&x;")) if root == "annotation" else TRACKS.replace("bus", "&x;")
    text = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE {root} [<!ENTITY x {entity}>]>'
    with pytest.raises(InputError, match="DOCTYPE"):
        read(save("a.xml", (text + body).encode(encoding)))


META = """<meta><task><labels><label><name>car</name><attributes><attribute><name>score</name>
</attribute></attributes></label><label><name>bus</name></label></labels>
<original_size><width>100</width><height>50</height></original_size></task></meta>"""
CORNERS = 'xtl="1.5" ytl="2" xbr="30" ybr="40"'
TRACKS = f"""<annotations>{META}<track id="4" label="car">
<box frame="0" outside="0" {CORNERS}/><box frame="1" outside="0" {CORNERS}/>
<box frame="2" outside="1" {CORNERS}/></track></annotations>"""


def images(inner):
    return f"""<annotations>{META}<image id="0" name="x/a.jpg" width="9" height="8">{inner}</image>
<image id="1" name="x/b.jpg" width="7" height="6"><tag label="bus"/></image></annotations>"""


def test_cvat_images(save):
    attributes = (
        '<attribute name="Score">0.5</attribute><attribute name="difficult">true</attribute>'
    )
    path = save("set/annotations.xml", images(f'<box label="bus" {CORNERS}>{attributes}</box>'))
    boxes = read(path.parent)
    assert (boxes.boxes.tolist(), boxes.label.tolist()) == ([[1.5, 2, 30, 40]], ["bus"])
    assert (boxes.score.tolist(), boxes.ignore.tolist()) == ([0.5], [True])
    assert list(boxes.frame_names.values()) == ["x/a.jpg", "x/b.jpg"]
    assert image_sizes(boxes).tolist() == [[9, 8], [7, 6]]
    assert listed(boxes, "label") == ["car", "bus"]


@pytest.mark.parametrize(
    "shape",
    ['<polygon label="car" points="1,2;3,4;5,0"/>', f'<box label="car" rotation="30" {CORNERS}/>'],
)
def test_other_shapes_are_not_dropped_silently(save, shape):
    path = save("a.xml", images(f'{shape}<box label="bus" rotation="0.00" {CORNERS}/>'))
    with pytest.raises(InputError, match=r"image 'x/a\.jpg'.*drop_invalid"):
        read(path)
    assert read(path, drop_invalid=True).label.tolist() == ["bus"]


def test_cvat_tracks_against_mot(save):
    path = save("gt/clip.xml", TRACKS)
    boxes = read(path)
    assert (boxes.frame.tolist(), boxes.track.tolist(), boxes.sequence) == ([0, 1], [4, 4], None)
    assert image_sizes(boxes).tolist()[0] == [100, 50]
    found = save("p/clip.txt", "1,1,1.5,2,28.5,38,0.9\n2,1,1.5,2,28.5,38,0.9\n")
    with pytest.raises(InputError, match="frame_offset=-1"):
        evaluate(*read_pair(path, found))
    save("gt/other.xml", TRACKS)
    result = evaluate(*read_pair(path.parent, found.parent, frame_offset=-1), scope="all")
    assert (result.tp, result.fp, result.fn) == (2, 0, 2)

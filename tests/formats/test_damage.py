"""Whatever happens to a file, reading it gives boxes or an `InputError`."""

import contextlib
import random

import pytest

from boxeval import InputError, read

SAMPLES = {
    "mot.txt": "1,7,10.5,20,30,40,0.9,-1,-1,-1\n2,8,1,2,3.25,4,0.5,-1,-1,-1\n",
    "yolo/a.txt": "0 .5 .5 .2 .4 .9\n1 .3 .3 .1 .1 .8\n",
    "text/a.txt": "cat 0.5 10 20 30 40\ntraffic light 0.4 1 2 3 4 difficult\n",
    "a.csv": 'frame,label,x1,y1,x2,y2,score,ignore\n1,"a b",1.5,2,30,40,0.9,0\n2,c,5,6,7,8,1,1\n',
    "b.csv": "image;class_id;name;xyxy;track\na.jpg;1;a;[1, 2, 3, 4];\nb.jpg;2;b;[1, 2, 3, 4];3\n",
    "a.jsonl": '{"frame": 1, "label": "a", "xyxy": [1, 2, 3, 4], "score": 0.5, "crowd": 0}\n' * 2,
    "voc.xml": "<annotation><size><width>9</width><height>8</height></size><object><name>a</name>"
    "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object>"
    "</annotation>",
    "cvat.xml": '<annotations><track id="4" label="a"><box frame="0" outside="0" xtl="1" ytl="2" '
    'xbr="3" ybr="4"/></track></annotations>',
}
INSERTS = [
    *(bytes([byte]) for byte in b' \t\r\n,;."-0e[]{}#\0\xff'),
    *(b"", b"", b"nan", b"null", b"true", b"1e999", b"9" * 30, b"[[1]]", b'{"a":1}', "٣".encode()),
]


@pytest.mark.parametrize("name", SAMPLES)
def test_random_damage(save, name):
    rng = random.Random(name)
    options = {"box_format": "xyxy"} if name.startswith("text") else {}

    def load(data):
        path = save(name, data)
        return read(path.parent if "/" in name else path, **options)

    assert len(load(SAMPLES[name]))
    for _ in range(200):
        data = SAMPLES[name].encode()
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data = data[:at] + rng.choice(INSERTS) + data[at + rng.choice([0, 1, 1, 3, 12, 200]) :]
        with contextlib.suppress(InputError):
            load(data)

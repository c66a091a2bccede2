"""The parser and its splitting, against Python's `json`, with pieces as small as one byte."""

import json
import os
import pickle
import random
import signal
import struct

import numpy as np
import pytest

from boxeval.errors import InputError
from boxeval.formats.coco.columns import read_columns

# Raise it for a longer run, as under the sanitizers.
ROUNDS = int(os.environ.get("BOXEVAL_FUZZ_ROUNDS", "1"))
PIECE_BYTES = (1, 7, 40, 150, 600, 4000, 0)
# Text that looks like the boundary between two records, or like the end of a string or list.
DECOYS = (
    *('}, {"image_id": 1}, {"', '},{"bbox', "}, {", "}]", "\\", '\\"', '"', "[[{"),
    *("é雪😀", "\n\x00", "\udce9", "", "007", "7"),
)
KEYS = ("image_id", "category_id", "bbox", "score", "area", "iscrowd", "id")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "file.json"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_columns(path, annotation_ids=True, **options)

    return read


def some_real(rng):
    bits = struct.unpack("d", rng.randbytes(8))[0]
    rounded = round(rng.uniform(-10, 2000), rng.randrange(7))
    return rng.choice([rounded, rounded, rng.randrange(10**9), rng.random(), bits])


def some_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 3)
    if kind < 3:
        return [rng.choice(DECOYS), some_real(rng), rng.choice([True, False, None])][kind]
    if kind == 3:
        return [some_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 4:
        return [some_record(rng, False, depth + 1) for _ in range(rng.randrange(4))]
    return {rng.choice(DECOYS + KEYS): some_value(rng, depth + 1) for _ in range(rng.randrange(3))}


def some_record(rng, strings, depth=0, shuffled=False):
    pairs = [
        (
            "image_id",
            rng.choice(DECOYS) if strings else rng.choice([3, 10**7, -(2**63), 2**63 - 1]),
        ),
        ("category_id", rng.randrange(-3, 10 ** rng.randrange(1, 12))),
        ("bbox", [some_real(rng) for _ in range(4)]),
        ("score", rng.choice([some_real(rng), some_real(rng), None])),
        ("iscrowd", rng.choice([0, 1, True, False, 1.0])),
        (rng.choice((*DECOYS, "segmentation", "image_ids", "bbo")), some_value(rng, depth)),
    ]
    if shuffled:
        pairs = rng.sample(pairs, rng.randrange(len(pairs) + 1))
    return dict(pairs)


def some_document(rng, most_records):
    strings, shuffled = rng.random() < 0.4, rng.random() < 0.3
    records = [some_record(rng, strings, 0, shuffled) for _ in range(rng.randrange(most_records))]
    members = [
        ("annotations", records),
        ("info", some_value(rng)),
        ("others", [some_record(rng, strings) for _ in range(rng.randrange(5))]),
    ]
    layout = rng.choice([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t"}])
    document = rng.choice([records, dict(rng.sample(members, 3))])
    text = json.dumps(document, ensure_ascii=rng.random() < 0.5, **layout)
    return text.encode(errors="backslashreplace")


def assert_same(found, document):
    records = document if isinstance(document, list) else document.get("annotations")
    if records is None:
        assert found.annotations is None
        return
    assert found.annotations.rows == len(records)
    members = (member for record in records for member in record.items())
    assert found.annotations.has_more == any(k not in KEYS or v is None for k, v in members)
    for key in KEYS:
        wanted = [record.get(key) for record in records]
        present = [row for row, value in enumerate(wanted) if value is not None]
        column = found.annotations.columns.get(key)
        assert (column is None) == (not present)
        if column is None:
            continue
        assert len(column.values) == len(records)
        assert column.missing.tolist() == sorted(set(range(len(records))) - set(present))
        got = [
            column.texts[column.values[row]] if isinstance(wanted[row], str) else column.values[row]
            for row in present
        ]
        expected = [wanted[row] for row in present]
        if column.values.dtype == np.float64:
            np.testing.assert_array_equal(got, np.array(expected, np.float64))
        else:
            assert got == expected


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_any_split_gives_what_json_gives(read, seed):
    rng = random.Random(seed)
    for _ in range(12):
        text = some_document(rng, 120)
        for chunk_bytes in PIECE_BYTES:
            found = read(text, chunk_bytes=chunk_bytes, threads=rng.randint(1, 4))
            assert_same(found, json.loads(text))


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_damaged_text_is_refused_or_read_as_json_reads_it(read, seed):
    rng = random.Random(seed)
    refused = 0
    for _ in range(300):
        text = bytearray(some_document(rng, 14))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            damage = rng.choices(b'{}[]",:\\ 0.-eux\x00\x0c\x1a\xff', k=rng.randrange(2))
            text[at : at + rng.randrange(2)] = damage
        try:
            document = json.loads(text.decode())
        except ValueError:
            document = None
        outcomes = set()
        for chunk_bytes in (rng.choice(PIECE_BYTES[:4]), 600):
            try:
                found = read(bytes(text), chunk_bytes=chunk_bytes, threads=rng.randint(1, 3))
            except InputError as error:
                # Well-formed JSON is refused only for what a record holds.
                if document is not None and not any(f"got {key} " in str(error) for key in KEYS):
                    raise
                outcomes.add("refused")
            else:
                assert document is not None, text
                assert_same(found, document)
                outcomes.add("read")
        assert len(outcomes) == 1
        refused += "refused" in outcomes
    assert 100 < refused < 290


def among_records(member):
    """A list whose record 30 has `member`, far enough in to be parsed on a guess."""
    records = ['{"image_id": 1}'] * 60
    records[30] = f'{{"image_id": 1, {member}}}'
    return f"[{', '.join(records)}]"


@pytest.mark.parametrize("key", ["score", "skipped"])
def test_every_short_spelling_is_judged_as_json_judges_it(read, key):
    rng = random.Random(0)
    for _ in range(1500):
        token = "".join(rng.choices("00123456789..-e:/", k=rng.randint(1, 9)))
        text = among_records(f'"{key}": {token}')
        try:
            document = json.loads(text)
        except ValueError:
            with pytest.raises(InputError, match=r"records\[30\]"):
                read(text, chunk_bytes=200, threads=1)
        else:
            if abs(document[30][key]) != np.inf:
                assert_same(read(text, chunk_bytes=200, threads=1), document)


@pytest.mark.parametrize(
    "token",
    [
        *("0.1", "9999999.9", "99999999", "258.1499938964844", "0.30000000000000004", "1E+2"),
        *("5e-324", "2.2250738585072011e-308", "9007199254740993", "1" + "0" * 30),
        "1.00000000000000011102230246251565404236316680908203126",
    ],
)
def test_floats_are_exact(read, token):
    assert read(f'[{{"score": {token}}}]').annotations.columns["score"].values[0] == float(token)


@pytest.mark.parametrize(
    "value",
    [
        *("[1 2]", "[1,]", "[1}", '{"a" 1}', '{"a": 1,}', '"a": 1', "tru", "01", "1.", "+1"),
        *('"\\q"', '"\\u12"', '{"\\q": 1}', '"\t"', "'a'", "[" * 200 + "]" * 200),
    ],
)
@pytest.mark.parametrize("chunk_bytes", [200, 0])
def test_skipped_values_are_checked(read, value, chunk_bytes):
    with pytest.raises(InputError, match=r"file\.json, records\[30\], line 1, column \d+"):
        read(among_records(f'"segmentation": {value}'), chunk_bytes=chunk_bytes)


@pytest.mark.parametrize("chunk_bytes", [200, 0])
def test_nesting_is_read_up_to_its_limit(read, chunk_bytes):
    text = among_records('"x": ' + "[" * 199 + "]" * 199)
    assert read(text, chunk_bytes=chunk_bytes).annotations.rows == 60
    with pytest.raises(InputError, match="nested too deeply, the limit is 200"):
        read('{"info": ' + "[" * 10**6, chunk_bytes=chunk_bytes)


def test_a_file_cut_anywhere_is_refused(read):
    record = {"image_id": "é\n", "bbox": [1.5, -2, 3e-9, 4], "iscrowd": False, "x": {"y": None}}
    text = json.dumps({"annotations": [record] * 4, "info": {}}, ensure_ascii=False).encode()
    for size in range(len(text)):
        with pytest.raises(InputError, match=rf"\(byte {size}\): the file is cut short"):
            read(text[:size], chunk_bytes=50)


def test_an_error_gives_the_record_line_and_column(read):
    lines = ['{"image_id": 1, "score": 0.5}'] * 5000
    lines[3000] = lines[4000] = '{"image_id": 1, "score": "high"}'
    text = '{"results": [\n' + ",\n".join(lines) + "]}"
    place = rf"results\[3000\], line 3002, column 26 \(byte {text.index('high') - 1}\)"
    with pytest.raises(InputError, match=place + ': got score "high", expected a finite number'):
        read(text, chunk_bytes=1000, threads=4)


def test_escaped_keys_and_records_far_longer_than_a_piece(read):
    long = {"image_id": 2, "segmentation": {"counts": "}, {" * 100_000}}
    records = [{"image_id": 1}] * 50 + [long] * 3 + [{"image_id": 3}] * 50
    text = json.dumps({"annotations": records}).replace("n", "\\u006e").replace("_", "\\u005f")
    for chunk_bytes in (100, 0):
        assert_same(read(text, chunk_bytes=chunk_bytes), records)


def test_values_are_not_judged(read):
    record = {"id": 0, "image_id": 9, "bbox": [1, 2, -3, float("nan")]}
    document = {"images": [{"id": 1}, {"id": 1}], "annotations": [record, {"id": 0}]}
    found = read(json.dumps(document))
    assert_same(found, document)
    assert found.images.columns["id"].values.tolist() == [1, 1]
    assert found.categories is None


def test_texts_are_a_sequence_that_pickles(read):
    names = ["a/b.jpg", "", "é/雪", "c/", "\udce9"]
    found = read(json.dumps({"images": [{"file_name": name} for name in names]}))
    texts = pickle.loads(pickle.dumps(found.images.columns["file_name"].texts))
    assert (list(texts), list(texts.take(slice(1, 3))), texts[-1]) == (names, names[1:3], names[-1])
    assert list(texts.last_parts()) == [name.rpartition("/")[2] for name in names]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.posix
def test_a_signal_ends_the_read(tmp_path, threads):
    class InterruptError(Exception):
        pass

    def interrupt(*_):
        raise InterruptError

    # A read that ran on to the end would raise `InputError` for the missing bracket.
    path = tmp_path / "long.json"
    path.write_text("[" + '{"a": 1},' * 2_000_000)
    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(InterruptError) as caught:
            read_columns(path, threads=threads, chunk_bytes=4)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert caught.value.__context__ is None

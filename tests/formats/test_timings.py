import json

import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.timings import read_timings, sound_beside


def text_grid(tiers, long=False):
    def field(name, value):
        return f"{name} = {value}" if long else str(value)

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [field("xmin", 0), field("xmax", 1), "tiers? " * long + "<exists>"]
    lines += [field("size", len(tiers)), *["item []:"] * long]
    for number, (name, labels) in enumerate(tiers.items(), 1):
        lines += [*[f"item [{number}]:"] * long, field("class", '"IntervalTier"')]
        lines += [field("name", f'"{name}"'), field("xmin", 0), field("xmax", 1)]
        lines += [field("intervals: size", len(labels))]
        for n, label in enumerate(labels):
            lines += [*[f"intervals [{n + 1}]:"] * long, field("xmin", n / len(labels))]
            lines += [field("xmax", (n + 1) / len(labels)), field("text", f'"{label}"')]
    return "\n".join(lines) + "\n"


@pytest.fixture
def read(tmp_path):
    def written(name, text, encoding="utf-8", **options):
        (tmp_path / name).write_text(text, encoding)
        return read_timings(tmp_path / name, **options)

    return written


def names(timings):
    return " ".join(phone.name for phone in timings.phones)


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("labels", [["SH", "IY1", "P"], ["ʃ", "iː", "pʰ"], ["S", "i:", "p"]])  # noqa: RUF001
def test_text_grids(read, long, encoding, labels):
    tiers = {"stress": ["", "T", "", "T"], "Words": ["", "sheep"], "tier 3": ["", *labels]}
    timings = read("a.TextGrid", text_grid(tiers, long), encoding)
    assert names(timings) == "SIL SH IY P"
    assert timings.phones[1][1:] == (0.25, 0.5)
    assert timings.words == (("sheep", 0.5, 1),)
    assert not timings.warnings


def test_speakers_are_chosen_by_name(read):
    tiers = {"A - words": ["ma"], "A - phones": ["M", "AA1", "M"]}
    grid = text_grid(tiers | {"B - words": ["fee"], "B - phones": ["F", "IY1"]})
    assert "several tiers" in read("a.TextGrid", grid).warnings[0]
    second = read("a.TextGrid", grid, speaker="B")
    assert (names(second), second.words[0].text, second.warnings) == ("F IY", "fee", ())
    with pytest.raises(FacewrightError, match="no tier 'Z'"):
        read("a.TextGrid", grid, speaker="Z")


CUES = [(0, 0.5, "X"), (0.5, 1, "A"), (1, 1.5, "D")]
SAME_LINE = {
    "mono.lab": "0 5000000 pau\n5000000 10000000 m -31.5\n10000000 15000000 aa\n",
    "full.lab": "0 5000000 x^x-sil+m=aa@x_x/A:0-0+0\n5000000 10000000 x^sil-m+aa=x@1/B:1-1\n"
    "10000000 15000000 sil^m-aa+x=x@2",
    "states.lab": "0 5000000 sil[2]\n5000000 6000000 sil-m+aa[2]\n6000000 10000000 sil-m+aa[3]\n"
    "10000000 15000000 m-aa[2]\n",
    "htk.mlf": '#!MLF!#\n"*/a.lab"\n0 5000000 sil\n5000000 10000000 m\n10000000 15000000 aa\n.\n',
    "festival.lab": "separator ;\n#\n0.5 125 pau\n1.0 125 m\n1.5 125 aa\n",
    "timit.phn": "0 8000 h#\n8000 16000 m\n16000 24000 aa\n",
    "audacity.txt": "0,0\t0,5\t\r\n0,5\t1,0\tm\r\n1,0\t1,5\ta\r\n",
    "rhubarb.tsv": "0.00\tX\n0.50\tA\n1.00\tD\n1.50\tX\n",
    "rhubarb.json": json.dumps(
        {"mouthCues": [dict(zip(("start", "end", "value"), c, strict=True)) for c in CUES]}
    ),
    "rhubarb.xml": "<rhubarbResult><mouthCues>"
    + "".join(f'<mouthCue start="{a}" end="{b}">{shape}</mouthCue>' for a, b, shape in CUES)
    + "</mouthCues></rhubarbResult>",
    "papagayo.dat": "MohoSwitch1\n1 rest\n13 MBP\n25 AI\n37 rest\n",
    "rhubarb.dat": "MohoSwitch1\n1 X\n13 A\n25 D\n37 X\n",
    "papagayo.pgo": "lipsync version 1\na.wav\n10\n20\n1\n\tVoice 1\n\tMa\n\t1\n\t\tMa\n\t\t5\n"
    "\t\t14\n\t\t1\n\t\t\tMa 5 14 2\n\t\t\t\t5 MBP\n\t\t\t\t10 AI\n",
}


@pytest.mark.parametrize("name", SAME_LINE)
def test_every_format_gives_the_same_line(read, name):
    spoken = [phone for phone in read(name, SAME_LINE[name]).phones if phone.name != "SIL"]
    assert spoken == [("M", 0.5, 1.0), ("AA", 1.0, 1.5)]


def test_shapes_on_one_frame_share_it(read):
    timings = read("a.dat", "MohoSwitch1\n1 MBP\n1 E\n11 rest\n", fps=10)
    assert timings.phones[:2] == (("M", 0, 0.05), ("EH", 0.05, 1))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.TextGrid", text_grid({"words": ["hello", "there"]}), "no tier of phones"),
        ("a.TextGrid", "hello", "not a whole TextGrid"),
        ("a.TextGrid", text_grid({"phones": ["m", "a"]}, True)[:-15], "not a whole TextGrid"),
        ("a.lab", "hello there\n", "not times and a phone"),
        ("a.lab", "0 1 hello\n1 2 there\n", "not phones"),
        ("a.lab", "0 0.5 m\n0.9 0.7 aa\n", "end after they start"),
        ("a.lab", "0 120 m\n120 300 aa\n", "milliseconds"),
        ("a.lab", "\n", "no phones"),
        ("a.json", '{"mouthCues": [{"start": NaN, "end": 1, "value": "A"}]}', "in order"),
        ("a.json", "[1]", "not whole Rhubarb"),
        ("a.xml", "<svg/>", "not whole Rhubarb"),
        ("a.pgo", SAME_LINE["papagayo.pgo"][:-12], "not a whole Papagayo"),
        ("a.pgo", SAME_LINE["papagayo.pgo"].replace("\n10\n", "\n0\n"), "frame rate"),
        ("a.dat", "1 2 3", "Moho"),
        ("a.doc", "x", "not a file of timings"),
    ],
)
def test_bad_files_are_refused(read, name, text, cause):
    with pytest.raises(FacewrightError, match=cause):
        read(name, text)


def test_a_short_grid_that_is_cut_off_is_noticed(read):
    grid = text_grid({"phones": ["", "m", "a", "p"]})
    assert "cut off" in read("a.TextGrid", grid[:-8]).warnings[0]


def test_published_files(data):
    folder = data / "speech"
    assert names(read_timings(folder / "damon_set_test.TextGrid")) == (
        "SIL D EY M AH N F R AY D DH AH AA M L AH T SIL"
    )
    assert read_timings(folder / "arctic_a0009_phone.lab").phones[1] == ("HH", 0.13, 0.205)
    assert len(read_timings(folder / "lame.pgo").words) == 14
    cues = folder / "en_male_electricity-expected.json"
    assert sound_beside(cues, read_timings(cues)).name == "en_male_electricity.ogg"


@pytest.mark.parametrize("labels", [[], [""], ["sil", ""]])
def test_a_grid_without_labels_is_one_pause(read, labels):
    timings = read("a.TextGrid", text_grid({"phones": labels}))
    assert timings.phones == (("SIL", 0, 1),) and "nothing but pauses" in timings.warnings[0]

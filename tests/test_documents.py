"""Files that are one recording's transcript: each format is read as itself, and anything else is refused."""

import json

import pytest

from earmark import audio
from earmark.errors import BadInput
from earmark.exchange.documents import read_segments
from earmark.exchange.entries import AUDIO_SUFFIXES
from earmark.exchange.segments import Segment, text_of

TALK = [Segment("Is it late?", "Ann Lee", None, 1, 2.5), Segment("Not yet.", "Bob", None, 3, 4)]
NAMELESS = [each._replace(speaker=None) for each in TALK]
ENDLESS = [each._replace(end_s=None) for each in TALK]


@pytest.fixture
def read(tmp_path):
    def segments(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_segments(tmp_path / name)

    return segments


def cues(*texts):
    """Return WebVTT with a cue of two seconds for each text."""
    timed = (f"00:{2 * at:02}.000 --> 00:{2 * at + 2:02}.000\n{text}\n\n" for at, text in enumerate(texts))
    return "WEBVTT\n\n" + "".join(timed)


def two_cues(first, second):
    return f"1\n00:00:01,000 --> 00:00:02,500\n{first}\n\n2\n00:00:03,000 --> 00:00:04,000\n{second}\n"


def textgrid(tiers, *, short=False):
    lines = [("xmin", 0), ("xmax", 4), ("tiers?", "<exists>"), ("size", len(tiers))]
    for name, intervals in tiers.items():
        lines += [("item [1]:\nclass", '"IntervalTier"'), ("name", f'"{name}"'), ("xmin", 0), ("xmax", 4)]
        lines += [("intervals: size", len(intervals))]
        for start, end, text in intervals:
            lines += [("intervals [1]:\nxmin", start), ("xmax", end), ("text", '"{}"'.format(text.replace('"', '""')))]
    body = "".join(f"{value}\n" if short else f"{label} = {value} \n" for label, value in lines)
    return f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{body}'


def elan(*tiers):
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{ms}" TIME_VALUE="{ms}"/>' for ms in (1000, 2500, 3000, 4000))
    return f'<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{"".join(tiers)}</ANNOTATION_DOCUMENT>'  # noqa: E501


def tier(attributes, text, start=None, end=None):
    kind = "ALIGNABLE_ANNOTATION" if start else "REF_ANNOTATION"
    place = f'ANNOTATION_ID="a{start}" TIME_SLOT_REF1="t{start}" TIME_SLOT_REF2="t{end}"'
    place = place if start else 'ANNOTATION_ID="child" ANNOTATION_REF="a1000"'
    value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
    return f"<TIER {attributes}><ANNOTATION><{kind} {place}>{value}</{kind}></ANNOTATION></TIER>"


TIERS = {"Bob": [(0, 3, ""), (3, 4, "Not yet.")], "Ann Lee": [(1, 2.5, "Is it late?")]}
ASS = """[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:03.00,0:00:04.00,Default,Bob,0,0,0,,Not yet.
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,check this
Dialogue: 0,0:00:01.00,0:00:02.50,Default,Ann Lee,0,0,0,,{\\i1}Is it\\Nlate?
"""
TTML = """<tt xmlns="http://www.w3.org/ns/ttml"><body><div>
<p begin="00:00:01.000" end="00:00:02.500">Is <span>it</span><br/>late?</p><p begin="3s" end="4s">Not yet.</p>
</div></body></tt>"""
PARTS = [{"start": s.start_s, "end": s.end_s, "text": f" {s.text}", "speaker": s.speaker} for s in TALK]
WHISPER_CPP = [{"offsets": {"from": p["start"] * 1000, "to": p["end"] * 1000}, "text": p["text"]} for p in PARTS]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.srt", two_cues("Ann Lee: Is it\nlate?", "Bob: Not yet."), TALK),
        ("a.txt", two_cues("<v Ann Lee>Is it late?</v>", "<v.loud Bob>Not yet."), TALK),
        ("a.srt", two_cues("[Ann Lee]: Is it late?", ">> Bob: Not yet."), TALK),
        ("a.srt", two_cues(">> Is it late?", "- Not yet."), NAMELESS),
        ("a.sbv", "0:00:01.000,0:00:02.500\nIs it[br]late?\n\n0:00:03.000,0:00:04.000\nNot yet.\n", NAMELESS),
        ("a.ass", ASS, TALK),
        ("a.ass", ASS.replace("\n", "\r"), TALK),
        ("a.ttml", TTML, NAMELESS),
        (
            "a.txt",
            "Detected language: English\n[00:01.000 --> 00:02.500]  Is it late?\n[00:03.000 --> 00:04.000]  Not yet.",
            NAMELESS,
        ),
        (
            "a.txt",
            "whisper_init_state: kv size = 1\n\n[00:00:01.000 --> 00:00:02.500]   Ann Lee: Is it late?\n"
            "[00:00:03.000 --> 00:00:04.000]   Bob: Not yet.\n\nwhisper_print_timings: total time = 9 ms",
            TALK,
        ),
        ("a.txt", "[1.00s -> 2.50s] Is it late?\n[3.00s -> 4.00s] Not yet.\n", NAMELESS),
        ("a.txt", "1.000000\t2.500000\tIs it late?\n3.000000\t4.000000\tNot yet.\n", NAMELESS),
        ("a.txt", "[00:00:01] Ann Lee: Is it\nlate?\n[00:00:03] Bob: Not yet.\n", ENDLESS),
        ("a.txt", "00:00:01 Ann Lee\nIs it late?\n00:00:03 Bob\nNot yet.\n", ENDLESS),
        ("a.txt", "Ann Lee  0:01  \nIs it late?\n\nBob  0:03\nNot yet.\n\nTranscribed by https://otter.ai\n", ENDLESS),
        ("a.txt", "Ann Lee (00:01):\nIs it late?\n\nBob (00:03): Not yet.\n", ENDLESS),
        ("a.txt", "[Ann Lee] 00:00:01\nIs it late?\n\n[Bob] 00:00:03\nNot yet.\n", ENDLESS),
        ("a.txt", "Ann Lee    00:00:01    Is it late?\nBob    00:00:03    Not yet.\n", ENDLESS),
        ("a.txt", "00:00:01.000 00:00:02.500 Is it late?\n00:00:03.000 00:00:04.000 Not yet.\n", NAMELESS),
        ("a.txt", "1.0 2.5 Is it late?\n3.0 4.0 Not yet.\n", NAMELESS),
        ("a.txt", "0:01\nIs it late?\n0:03\nNot yet.\n", [each._replace(speaker=None) for each in ENDLESS]),
        ("a.txt", "Ann Lee: Is it\nlate?\n\nBob: Not yet.\n", [Segment(*each[:2]) for each in TALK]),
        ("a.tsv", "start\tend\ttext\n1000\t2500\tIs it late?\n3000\t4000\tNot yet.\n", NAMELESS),
        ("a.txt", 'start,end,speaker,text\n1000,2500,Ann Lee," Is it late?"\n3000,4000,Bob," Not yet."\n', TALK),
        ("a.csv", "Speaker;Start time;End time;Text\nBob;0:03;0:04;Not yet.\nAnn Lee;1;2,5;Is it late?\n", TALK),
        ("a.json", json.dumps({"text": " Is it late? Not yet.", "segments": PARTS, "language": "en"}), TALK),
        ("a.txt", json.dumps({"segments": PARTS, "word_segments": []}), TALK),
        ("a.json", json.dumps([part | {"id": at} for at, part in enumerate(PARTS)]), TALK),
        ("a.json", json.dumps({"transcription": WHISPER_CPP}), NAMELESS),
        ("a.TextGrid", textgrid(TIERS), TALK),
        ("a.txt", textgrid(TIERS, short=True), TALK),
        ("a.TextGrid", textgrid(TIERS).replace("\n", "\r\n").encode("utf-16"), TALK),
        (
            "a.eaf",
            elan(
                tier('TIER_ID="second" PARTICIPANT="Bob"', "Not yet.", 3000, 4000),
                tier('TIER_ID="Ann Lee"', "Is it late?", 1000, 2500),
                tier('TIER_ID="French" PARENT_REF="Ann Lee"', "Il est tard ?"),
            ),
            TALK,
        ),
        (
            "a.eaf",
            elan(
                tier('TIER_ID="ref@Ann Lee"', "talk.001", 1000, 2500),
                tier('TIER_ID="tx@Ann Lee" PARENT_REF="ref@Ann Lee"', "Is it late?"),
            ),
            TALK[:1],
        ),
        (
            "a.nlp",
            "token|speaker|ts|endTs|punctuation|case\nIs|Ann Lee|1|1.5||UC\nit|Ann Lee|1.5|2||LC\n"
            "late|Ann Lee|2|2.5|?|LC\nNot|Bob|3|3.5||UC\nyet|Bob|3.5|4|.|LC\n",
            TALK,
        ),
        ("a.txt", "a A Bob 3.0 4.0 Not yet.\n", [TALK[1]._replace(channel=1)]),
        ("a.tsv", "start\tend\ttext\n", []),
    ],
)
def test_each_format_gives_the_words_speakers_and_times_that_it_has(read, name, content, expected):
    assert read(name, content) == expected


@pytest.mark.parametrize(
    "text",
    [
        "One thing first: the budget is late.",
        "Warning: The road is shut.\nRemember: Go left.",
        "Star Wars: A New Hope came first.",
        "He said: go.\nHe said: go now.",
        "7:30 is too early.\nCome at 8:00",
        "We meet at 7:30\nor else at 8:00",
        "Truth, she said, is rare\nand dear",
        "14:30:05 was the time",
        "6:45\n7:15",
        "It was in the act (1784)",
        "Q3 was good.\n2021 was not.",
        "That was fun (laughs)",
        "[noise] hello {um / @} there",
        "<unk> hello <sil>",
        "<|zh|><|Speech|>会下雨",
        "It cost 1,500 dollars\nand then 2,500 more",
        "- 5 degrees, I think",
    ],
)
def test_speech_that_looks_like_a_label_a_time_or_a_table_stays(read, text):
    assert read("a.txt", text) == [Segment(text.replace("\n", " "))]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Ann Lee: One thing first: it is late."], [("One thing first: it is late.", "Ann Lee")]),
        (["One thing first: it is late."], [("One thing first: it is late.", None)]),
        (["Hello.", "Note: It is late."], [("Hello.", None), ("Note: It is late.", None)]),
        (
            ["Ann: Hi.", "One thing first: wait.", "Bob: Yes."],
            [("Hi.", "Ann"), ("One thing first: wait.", "Ann"), ("Yes.", "Bob")],
        ),
        (["ann lee: Hi.", "Bob's iPad (2): yes"], [("Hi.", "ann lee"), ("yes", "Bob's iPad (2)")]),
        (["Lee, Ann (she/her): Hi.", "Jan de Wit: Ja."], [("Hi.", "Lee, Ann (she/her)"), ("Ja.", "Jan de Wit")]),
        (["王伟：你好", "Анна Ли: Да."], [("你好", "王伟"), ("Да.", "Анна Ли")]),
        (["[SPEAKER_00]: Hi.", "(speaker 1) Yes."], [("Hi.", "SPEAKER_00"), ("Yes.", "speaker 1")]),
        (["- Cold?\n-Yes.", "-5 degrees."], [("Cold?", None), ("Yes.", None), ("-5 degrees.", None)]),
        (["Hi. &gt;&gt; BOB: Yes."], [("Hi.", None), ("Yes.", "BOB")]),
        (["<v Ann>Dear Bob: Hi.</v> <v Bob>Yes.</v>"], [("Dear Bob: Hi.", "Ann"), ("Yes.", "Bob")]),
        (["Ann Lee\nHi.", "Bob Ray\nYes."], [("Hi.", "Ann Lee"), ("Yes.", "Bob Ray")]),
    ],
)
def test_a_cues_label_is_its_speaker_and_other_colons_are_speech(read, texts, expected):
    assert [each[:2] for each in read("a.vtt", cues(*texts))] == expected


def test_a_call_is_split_at_its_roles_even_within_a_line(read):
    segments = read("a.txt", "Agent: Hello. [00:00:05] Your number? Customer: It is: 12.\n**Agent:** Thanks.")
    assert [each[:2] for each in segments] == [
        ("Hello. Your number?", "Agent"),
        ("It is: 12.", "Customer"),
        ("Thanks.", "Agent"),
    ]


OTTER = "Ann Lee  0:01\nIs it late?\n\nBob  0:03\nNot yet.\n"
CALL = "Agent: Is it late?\nCustomer: Not yet.\n"


@pytest.mark.parametrize(
    "content",
    [
        f"Weekly sync\n\n{OTTER}",
        f"Sync\nMon, Jan 4, 2027 9:00AM • 32:10\nSUMMARY KEYWORDS\nlate, yet\nSPEAKERS\nAnn Lee, Bob\n\n{OTTER}",
        f"Sync-20270104_090012-Meeting Recording\nJan 4, 2027, 9:00AM\n32m 10s\n\n{OTTER}\nBob stopped transcription",
        "This transcript was exported on Jan 04, 2027.\n\nAnn Lee (00:01):\nIs it late?\n\nBob (00:03):\nNot yet.",
        "Sync\nAttendees\nAnn, Bob\nTranscript\nAnn: Is it late?\n00:05:00\nBob: Not yet.\nMeeting ended after 0:06:12",
        f"Call ID: 1041\nDate: 2027-01-04\nAgent: Ann Lee\n\n{CALL}[END OF TRANSCRIPT]",
        "Audio file\ncall.mp3\n\nTranscript\nIs it late?\nNot yet.",
        "Ann: Is it late? Not yet.",
        "Ann: Is it late? Bob: Not yet.",
        "Ann - Is it late?\nBob - Not yet.",
        "Ann Lee\nIs it late?\n\nBob\nNot yet.",
        "Speaker A\nIs it late?\nSpeaker B\nNot yet.",
        "Ann Lee: 00:01 Is it late?\nBob: 00:03 Not yet.",
        "SPEAKER_00 [0.50s - 2.10s]: Is it late?\n[SPEAKER_01] 3.00 - 4.10: Not yet.",
        "0.50 2.10 SPEAKER_00 Is it late?\n3.00 4.10 SPEAKER_01 Not yet.",
        "0:01\n1 second\nIs it late?\n1:04\n1 minute, 4 seconds\nNot yet.",
        "[0.5s] Is it late?\n[3.0s] Not yet.",
        "start\tend\ttext\n0\t2000\t[SPEAKER_00]: Is it late?\n2000\t4000\t[SPEAKER_01]: Not yet.",
        '{"start":0,"text":"Is it","is_final":false}\n{"start":0,"text":"Is it late? Not yet.","is_final":true}',
        "1\n00:00:00,000 --> 00:00:01,000\n2\n00:00:01,000 --> 00:00:02,000\nIs it late? Not yet.",
        cues("Ann lee: Is it late?", "user123: Not yet."),
        cues("Ann Lee\nIs it late?", "Bob\nNot yet."),
        cues("Is it", "Is it late?", "it late? Not", "late? Not yet."),
    ],
)
def test_what_programs_write_around_the_words_is_not_speech(read, content):
    assert text_of(read("a.txt", content)) == "Is it late? Not yet."


@pytest.mark.parametrize("above", ["thank you for calling\n", "Thank you.\n\n", "Date: 2 May\n\nThank you.\n\n"])
def test_speech_above_the_first_speaker_is_no_header(read, above):
    with pytest.raises(BadInput, match="stands before the first speaker"):
        read("a.txt", above + CALL)


@pytest.mark.parametrize(
    "content",
    ["[00:01] In 2019\n[00:03] Yes", "Ann  0:01  In 2019\nBob  0:03  Yes", "Transcript\n\nRep\nIn 2019\n\nUser\nYes"],
)
def test_the_first_passage_is_no_part_of_a_header(read, content):
    assert text_of(read("a.txt", content)) == "In 2019 Yes"


def test_a_plain_text_keeps_what_would_be_a_header_above_a_dialogue(read):
    assert text_of(read("a.txt", "My Diary\n\nMay 2, 2027\n\nIt rained.")) == "My Diary May 2, 2027 It rained."


@pytest.mark.parametrize(("beside", "expected"), [("It is late.", "Hotel: A place."), ("Bob: Late.", "A place.")])
@pytest.mark.parametrize(("suffix", "written"), [("txt", str), ("vtt", cues)])
def test_the_files_beside_it_show_whether_a_lone_label_was_said(read, beside, expected, suffix, written):
    read(f"b.{suffix}", written(beside))
    read(f"c.{suffix}", written(beside))
    assert text_of(read(f"a.{suffix}", written("Hotel: A place."))) == expected


def test_a_loop_is_not_taken_for_scrolling_captions(read):
    assert text_of(read("a.vtt", cues("I go I", "go I go", "I go I"))) == "I go I go I go I go I"


def youtube(*lines):
    """Return automatic captions: each line is typed under the one before, and then shown alone for 10 ms."""
    blocks, above = ["WEBVTT\nKind: captions"], " "
    for at, line in enumerate(lines):
        first, *rest = line.split()
        typed = first + "".join(f"<00:00:0{at}.500><c> {word}</c>" for word in rest)
        blocks += [f"00:0{at}.000 --> 00:0{at}.990 align:start\n{above}\n{typed}"]
        blocks += [f"00:0{at}.990 --> 00:0{at + 1}.000 align:start\n{line}\n "]
        above = line
    return "\n\n".join(blocks)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (youtube("go on", "go on", "go on", "no", "no", "then stop"), "go on go on go on no no then stop"),
        (youtube("go on"), "go on"),
        (cues("a b", "a b\nc d", "a b\nc d\ne f", "c d\ne f\ne f", "e f\ne f\ng"), "a b c d e f e f g"),
        (cues("we", "we go", "we go on", "we", "we stop"), "we go on we stop"),
        (cues("<u>go</u> on", "go on", "go <u>on</u>", "<u>go</u> on", "go <u>on</u>"), "go on go on"),
        (cues("Thank you.", "Thank you.", "Thank you."), "Thank you. Thank you. Thank you."),
        (cues("No.", "No.\nI said no."), "No. No. I said no."),
        (cues("Row on\nrow on", "Row on\nrow on"), "Row on row on Row on row on"),
    ],
)
def test_captions_that_repeat_are_read_once_and_speech_that_repeats_is_kept(read, content, expected):
    assert text_of(read("a.vtt", content)) == expected


def test_an_aligners_words_are_read_without_its_phones_and_pauses(read):
    words, phones = [(0, 1, "sil"), (1, 2, 'say "hi"')], [(1, 1.5, "S"), (1.5, 2, "EY1")]
    assert read("a.TextGrid", textgrid({"Ann - words": words, "Ann - phones": phones})) == [
        Segment('say "hi"', "Ann", None, 1, 2)
    ]
    tiers = {"words": words, "phones": phones, "utterances": [(1, 2, "Say hi.")]}
    assert read("a.TextGrid", textgrid(tiers)) == [Segment("Say hi.", None, None, 1, 2)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "{\\rtf1\\ansi hello}", "is RTF"),
        ("a.txt", "<html><body>hello</body></html>", "is HTML or XML"),
        ("a.txt", "<call><turn>hello</turn></call>", "is HTML or XML"),
        ("a.txt", "{'text': 'hello'}", "printout of an object"),
        ("a.txt", "2027-01-02 10:00:01,5 loading\nhello", "is a log"),
        ("a.txt", "[10:00:01] INFO loading\n[10:00:02] INFO done", "is a log"),
        ("a.txt", "Date: 2 May\nDuration: 5:30\n\nhello", "a list of fields"),
        ("a.txt", '{"outcome": {"said": ["hello"]}}', "no provider's reply"),
        ("a.txt", '{"text": "hello', "no valid JSON"),
        ("a.txt", "x,hello there\ny,good bye\n", "a table with no known column"),
        ("a.txt", "id\ttext\nx\thello\n", "holds a table, ids or other data"),
        ("a.txt", "u_1 hello\nu_2 good bye\n", "holds a table, ids or other data"),
        ("a.lab", "0 3500000 sil\n3500000 4000000 h\n", "holds a table, ids or other data"),
        ("a.txt", "Call of 2 May\nAgent: Hello.\n", "line 1: 'Call of 2 May' stands before the first speaker"),
        ("a.txt", "Minutes\n[0:01] Hello.\n[0:03] Bye.", "line 1: 'Minutes' stands before the first time"),
        ("a.txt", "[00:00.000 --> 00:01.000] Hello.\nDone in 2 s", "line 2: this line has no times"),
        ("a.TextGrid", textgrid(TIERS)[:-40], "cut short"),
        ("a.TextGrid", textgrid({"phones": [(0, 1, "S")]}), "no tier of words, only 'phones'"),
        ("a.TextGrid", textgrid({"Dutch": [(0, 1, "ja")], "English": [(0, 1, "yes")]}), "the same speech"),
        ("a.eaf", elan("<TIER>"), "no readable ELAN file"),
        ("a.nlp", "token|speaker\nhello|1|2\n", "line 2: this is not"),
        ("a.tsv", "start\tend\ttext\nsoon\t1\thello\n", "line 2: a time or a channel is no number"),
        ("a.txt", "hello 0.12 0.30\nthere 0.40 0.80\n", "line 1: these times fit no format"),
        ("a.txt", "[0ms -> 900ms] hello\n[900ms -> 1500ms] there\n", "line 1: these times fit no format"),
        ("a.txt", "Error: 429 Too Many Requests", "is an error message"),
        ("a.txt", "segments:\n- start: 0\n  text: hello\n", "is YAML"),
        ("a.txt", "# Call 12\n\nhello", "is Markdown"),
        ("a.docx", "", "does not read .docx"),
    ],
)
def test_what_is_no_transcript_is_refused_by_name(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


def test_ids_lose_the_suffix_of_any_audio_that_a_corpus_takes():
    assert set(audio.SUFFIXES) == AUDIO_SUFFIXES


def test_an_earnings_call_has_every_token_and_its_speakers(shared):
    path = shared / "text/earnings21-eval10/transcripts/nlp_references/4320211.nlp.gz"
    segments = read_segments(path)
    assert text_of(segments).startswith("Good morning ladies and gentlemen, and")
    assert (len(text_of(segments).split()), len({each.speaker for each in segments})) == (8711, 10)

"""Providers' own replies as files of hypotheses. The samples follow each provider's SDK or documentation."""

import json
import tarfile
from pathlib import Path

import pytest

from earmark.errors import BadInput
from earmark.exchange import documents, transcripts
from earmark.exchange.segments import text_of

# A call: the speaker on channel 1 asks, the one on channel 2 answers, and the first thanks them.
SAID = [("Your", 0, 0.4, 1), ("name?", 0.4, 1, 1), ("Ann.", 2, 2.5, 2), ("Thanks.", 3, 3.5, 1)]
PHRASES = [("Your name?", 0, 1, 1), ("Ann.", 2, 2.5, 2), ("Thanks.", 3, 3.5, 1)]
WHOLE, SIDES = "Your name? Ann. Thanks.", {1: "Your name? Thanks.", 2: "Ann."}


def parts(stereo):
    """Yield the channel, text and words of each part of a reply: two channels, or else one mix."""
    if not stereo:
        yield None, WHOLE, SAID
    for channel, text in SIDES.items() if stereo else ():
        yield channel, text, [word for word in SAID if word[3] == channel]


def deepgram(stereo):
    def word(text, start, end, who):
        labels = {} if stereo else {"speaker": who - 1}
        return {"word": text.lower().strip("?."), "punctuated_word": text, "start": start, "end": end} | labels

    best = [{"transcript": text, "words": [word(*each) for each in words]} for _, text, words in parts(stereo)]
    return {"metadata": {}, "results": {"channels": [{"alternatives": [each]} for each in best]}}


def assemblyai(stereo):
    words = [
        {"text": text, "start": start * 1000, "end": end * 1000, "speaker": str(who) if stereo else " AB"[who]}
        | {"channel": str(who) if stereo else None}
        for text, start, end, who in SAID
    ]
    reply = {"id": "j", "status": "completed", "audio_url": "https://example.org/u/1", "language_code": "en_us"}
    return reply | {"text": WHOLE, "words": words, "utterances": None, "audio_channels": 2 if stereo else None}


def elevenlabs(stereo):
    def chunk(channel, text, words):
        items = [{"text": "(cough)", "type": "audio_event", "start": 0, "end": 0}]
        for word, start, end, who in words:
            items += [{"text": " ", "type": "spacing", "start": start, "end": start}]
            items += [{"text": word, "type": "word", "start": start, "end": end, "speaker_id": f"speaker_{who}"}]
        index = {"channel_index": channel - 1} if channel else {}
        return {"language_code": "eng", "text": f"(cough) {text}", "words": items} | index

    chunks = [chunk(*part) for part in parts(stereo)]
    return {"transcripts": chunks} if stereo else chunks[0]


def azure_fast(stereo):
    phrases = [
        {"text": text, "offsetMilliseconds": start * 1000, "durationMilliseconds": (end - start) * 1000}
        | ({"channel": who - 1} if stereo else {"speaker": who})
        for text, start, end, who in PHRASES
    ]
    combined = [{"text": text} | ({"channel": channel - 1} if channel else {}) for channel, text, _ in parts(stereo)]
    return {"durationMilliseconds": 4000, "combinedPhrases": combined, "phrases": phrases}


def azure_batch(stereo):
    phrases = [
        {"recognitionStatus": "Success", "offsetInTicks": start * 1e7, "durationInTicks": (end - start) * 1e7}
        | ({"channel": who - 1} if stereo else {"channel": 0, "speaker": who})
        | {"nBest": [{"lexical": text.lower(), "display": text}]}
        for text, start, end, who in PHRASES
    ]
    combined = [{"channel": (channel or 1) - 1, "display": text} for channel, text, _ in parts(stereo)]
    source = "https://example.org/calls/call.wav?sig=1"
    return {"source": source, "combinedRecognizedPhrases": combined, "recognizedPhrases": phrases}


def google_v1(stereo):
    results = [
        {"alternatives": [{"transcript": f" {text}"}], "resultEndTime": f"{end}s", "channelTag": who if stereo else 0}
        for text, _, end, who in sorted(PHRASES, key=lambda phrase: phrase[3] * stereo)
    ]
    words = [{"word": w, "startTime": f"{a}s", "endTime": f"{b}s", "speakerTag": who} for w, a, b, who in SAID]
    last = [] if stereo else [{"alternatives": [{"words": words}]}]
    return {"name": "7", "done": True, "response": {"results": results + last, "totalBilledTime": "4s"}}


def google_v2(stereo):
    def word(text, start, end, who):
        times = {"end_offset": f"{end}s"} | ({"start_offset": f"{start}s"} if start else {})
        return {"word": text} | times | ({} if stereo else {"speaker_label": str(who)})

    results = [
        {"alternatives": [{"transcript": text, "words": [word(*each) for each in words]}], "channel_tag": channel or 0}
        for channel, text, words in parts(stereo)
    ]
    return {"results": {"gs://calls/call.wav": {"inline_result": {"transcript": {"results": results}}}}}


def amazon(stereo):
    def items(words):
        for text, start, end, who in words:
            times = {"start_time": str(start), "end_time": str(end)} | (
                {} if stereo else {"speaker_label": f"spk_{who}"}
            )
            yield {"type": "pronunciation", "alternatives": [{"content": text.strip("?.")}]} | times
            if text[-1] in "?.":
                yield {"type": "punctuation", "alternatives": [{"content": text[-1]}]}

    results = {"transcripts": [{"transcript": WHOLE}], "items": list(items(SAID))}
    if stereo:
        channels = [{"channel_label": f"ch_{at - 1}", "items": list(items(words))} for at, _, words in parts(stereo)]
        results["channel_labels"] = {"channels": channels, "number_of_channels": 2}
    return {"jobName": "job", "status": "COMPLETED", "results": results}


def speechmatics(stereo):
    results = []
    for text, start, end, who in SAID:
        place = {"start_time": start, "end_time": end} | ({"channel": ["Agent", "Caller"][who - 1]} if stereo else {})
        best = {"content": text.strip("?."), "speaker": "UU" if stereo else f"S{who}"}
        results.append({"type": "word", "alternatives": [best]} | place)
        if text[-1] in "?.":
            mark = {"type": "punctuation", "attaches_to": "previous", "alternatives": [best | {"content": text[-1]}]}
            results.append(mark | place)
    config = {"diarization": "channel", "channel_diarization_labels": ["Agent", "Caller"]} if stereo else {}
    return {"format": "2.9", "job": {"id": "j"}, "metadata": {"transcription_config": config}, "results": results}


def openai(_):
    segments = [{"text": text, "start": a, "end": b, "speaker": " AB"[who]} for text, a, b, who in PHRASES]
    return {"task": "transcribe", "duration": 4, "text": WHOLE, "segments": segments}


def soniox(_):
    tokens = [
        {"text": part, "start_ms": start * 1000, "end_ms": end * 1000, "speaker": str(who)}
        for text, start, end, who in SAID
        for part in (f" {text[:2]}", text[2:])
    ]
    return {"id": "j", "text": WHOLE, "tokens": tokens}


STEREO = [deepgram, assemblyai, elevenlabs, azure_fast, azure_batch, google_v1, google_v2, amazon, speechmatics]
BY_SIDE = "audio,channel,text\ncall.wav,1,a\ncall.wav,2,b\n"


@pytest.fixture
def heard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def hypotheses(files, references=BY_SIDE):
        Path("vendor").mkdir(exist_ok=True)
        for name, content in files.items():
            Path("vendor", name).write_text(content if isinstance(content, str) else json.dumps(content))
        Path("references.csv").write_text(references)
        rows = transcripts.read([Path("vendor")], Path("references.csv"), "en")
        return dict(rows.select("clip_id", "hypothesis").rows())

    return hypotheses


@pytest.mark.parametrize("provider", [*STEREO, openai, soniox])
def test_a_reply_gives_its_turns_with_speakers_and_times(provider):
    segments = documents.from_json(provider(False), "reply")
    assert [(each.text, each.start_s, each.end_s) for each in segments] == [phrase[:3] for phrase in PHRASES]
    first, second, third = (each.speaker for each in segments)
    assert None is not first == third != second


@pytest.mark.parametrize("provider", STEREO)
def test_a_reply_with_two_channels_answers_each_side_or_the_whole_call_in_order(heard, provider):
    assert heard({"call.json": provider(True)}) == {"call_1": SIDES[1], "call_2": SIDES[2]}
    assert heard({}, "id,text\ncall,a\n") == {"call": WHOLE}


@pytest.mark.parametrize("provider", [deepgram, openai, amazon, soniox])
def test_a_mix_of_both_sides_is_refused_for_a_call_that_is_scored_by_side(heard, provider):
    with pytest.raises(BadInput, match=r"call\.json has no channels.*such as call_1\.txt"):
        heard({"call.json": provider(False)})


def test_a_silent_channel_is_an_empty_answer(heard):
    reply = assemblyai(True)
    reply["words"] = reply["words"][:2]
    assert heard({"call.json": reply}) == {"call_1": "Your name?", "call_2": ""}


def test_a_last_channel_that_google_leaves_out_is_an_empty_answer(heard):
    reply = {"results": [{"alternatives": [{"transcript": "Hello?"}], "channelTag": 1}]}
    assert heard({"call.json": reply}) == {"call_1": "Hello?", "call_2": ""}


def test_references_may_count_their_channels_from_zero(heard):
    references = "id,text\ncall_0,a\ncall_1,b\n"
    assert heard({"call.json": deepgram(True)}, references) == {"call_0": SIDES[1], "call_1": SIDES[2]}


def test_a_reply_finds_its_call_in_any_folder_but_does_not_answer_two_calls(heard):
    references = "audio,channel,text\nen/call.wav,1,a\nen/call.wav,2,b\n"
    assert heard({"contenturl_0.json": azure_batch(True)}, references) == {"en/call_1": SIDES[1], "en/call_2": SIDES[2]}
    with pytest.raises(BadInput, match="could be the recording of 'en/call_1' or 'nl/call_1'"):
        heard({}, references + "nl/call.wav,1,a\nnl/call.wav,2,b\n")


def test_a_reply_of_call_analytics_answers_the_sides_that_its_roles_name(heard):
    turns = [
        {"Content": text, "BeginOffsetMillis": a * 1000, "EndOffsetMillis": b * 1000}
        | {"ParticipantRole": ["AGENT", "CUSTOMER"][who - 1]}
        for text, a, b, who in PHRASES
    ]
    references = "id,text\ncall.agent,a\ncall.customer,b\n"
    answers = heard({"call.json": {"JobStatus": "COMPLETED", "Transcript": turns}}, references)
    assert answers == {"call.agent": SIDES[1], "call.customer": SIDES[2]}


def test_speakers_in_the_text_of_a_reply_are_no_words(heard):
    labelled = "A: Your name?\nB: Ann.\nA: Thanks."
    chat = {"object": "chat.completion", "choices": [{"message": {"content": labelled}}]}
    files = {"a.json": openai(False) | {"text": labelled}, "b.json": chat, "c.en.txt": WHOLE, "README.txt": "Ours."}
    assert heard(files, "id,text\na,x\nb,x\nc,x\n") == dict.fromkeys("abc", WHOLE)


def test_a_file_for_each_side_finds_it_whichever_channel_its_own_audio_had(heard):
    assert heard({"call.left.txt": "yes", "call_2.wav.json": azure_batch(False)}) == {"call_1": "yes", "call_2": WHOLE}


def test_a_reply_whose_file_has_another_name_is_found_by_its_source(heard):
    assert heard({"contenturl_0.json": azure_batch(True)}) == {"call_1": SIDES[1], "call_2": SIDES[2]}


def test_a_dialogue_is_shared_among_the_sides_that_its_voices_name(heard):
    references = "id,text\ncall.agent,a\ncall.customer,b\n"
    assert heard({"call.txt": "Agent: Name?\nCustomer: Ann.\nAgent: Thanks."}, references) == {
        "call.agent": "Name? Thanks.",
        "call.customer": "Ann.",
    }


def test_a_whole_recording_is_not_scored_against_its_first_part(heard):
    with pytest.raises(BadInput, match="is only its first part"):
        heard({"call.json": openai(False)}, "audio,start,end,text\ncall.wav,0,2,a\ncall.wav,2,4,b\n")


@pytest.mark.parametrize(
    "reply",
    [
        {"error": {"message": "Too many requests", "type": "requests", "code": "rate_limit_exceeded"}},
        {"err_code": "Bad Request", "err_msg": "corrupt data", "request_id": "r"},
        {"id": "j", "status": "error", "error": "no audio stream", "text": None, "audio_url": "u"},
        {"detail": {"status": "quota_exceeded", "message": "No credits"}},
        {"code": "InvalidRequest", "message": "Bad audio", "innerError": {}},
        {"self": "https://example.org/speechtotext/v3.2/transcriptions/1", "status": "Failed"},
        {"name": "7", "done": True, "error": {"code": 3, "message": "Bad encoding"}},
        {"results": {"gs://calls/call.wav": {"error": {"code": 5, "message": "Not found"}}}},
        {"TranscriptionJob": {"TranscriptionJobStatus": "FAILED", "FailureReason": "Bad format"}},
        {"jobName": "j", "status": "FAILED", "results": {"transcripts": [{"transcript": ""}]}},
        {"job": {"id": "j", "status": "rejected", "errors": [{"message": "Bad audio"}]}},
        {"text": "", "error": "timeout"},
    ],
)
def test_a_failed_job_is_a_failure_and_no_reference(heard, reply):
    assert heard({"call.json": reply}) == {"call_1": None, "call_2": None}
    with pytest.raises(BadInput, match="a job that failed"):
        documents.read_segments(Path("vendor/call.json"))


@pytest.mark.parametrize(
    "reply",
    [
        {"text": ""},
        {"totalBilledTime": "2s", "requestId": "1"},
        {"metadata": {"totalBilledDuration": "2s"}, "results": [{"languageCode": "en-US"}]},
        {"durationMilliseconds": 2000, "combinedPhrases": [], "phrases": []},
        {"RecognitionStatus": "InitialSilenceTimeout"},
        {"id": "j", "status": "completed", "text": "", "words": [], "audio_url": "u"},
        {"format": "2.9", "job": {}, "metadata": {}, "results": []},
        {"language_code": "eng", "text": "", "words": []},
    ],
)
def test_a_reply_to_silence_is_an_empty_answer(heard, reply):
    assert heard({"call.json": reply}) == {"call_1": "", "call_2": ""}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"id": "j", "status": "processing", "audio_url": "u"}, "a job that is 'processing'"),
        ({"status": "queued", "text": ""}, "a job that is 'queued'"),
        ({"TranscriptionJob": {"TranscriptionJobStatus": "COMPLETED"}}, "Download its result"),
        ({"results": {"channels": [{"alternatives": []}]}}, "a reply of Deepgram, but a part is missing"),
        ({"prediction": {"utterances": [["hello"]]}}, "call.json"),
    ],
)
def test_a_reply_with_no_transcript_is_refused(heard, reply, message):
    with pytest.raises(BadInput, match=message):
        heard({"call.json": reply})


def test_the_files_that_whisper_writes_count_once_and_other_data_is_skipped(heard):
    files = {"call.txt": "Your name?\nAnn.\nThanks.\n", "call.json": openai(False), "run.json": {"beam": [5]}}
    assert heard(files | {"call.tsv": f"start\tend\ttext\n0\t3500\t{WHOLE}\n"}, "id,text\ncall,a\n") == {"call": WHOLE}


def test_real_replies_give_the_text_that_their_collector_recorded(shared):
    compared = 0
    with tarfile.open(shared / "text/fleurs-ru/raw.tar.gz") as archive:
        for member in (member for member in archive if member.name.endswith(".json")):
            record = json.load(archive.extractfile(member))
            segments = documents.from_json(record["raw_response"], member.name)
            assert text_of(segments).split() == record["text"].split(), member.name
            compared += 1
    assert compared == 2400

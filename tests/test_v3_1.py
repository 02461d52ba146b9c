"""The rules that v3.1 adds to v3, apart from numbers: markup, redactions, spaces and letters."""

from dataclasses import replace

import pytest

from earmark import methodologies
from earmark.methodologies import RULES, load
from earmark.methodologies.detectors import flag


def counted(reference, hypothesis, lang="en", methodology="v3.1"):
    return load(methodology, lang).count(reference, hypothesis)[:2]


@pytest.mark.parametrize(
    ("lang", "reference", "hypothesis", "errors", "words"),
    [
        ("en", "STOP <COMMA> SAY COMMA <PERIOD>", "Stop, say comma.", 0, 3),
        ("en", "well <disfluency> i left", "<|en|><|0.00|> Well, I left.</s>", 0, 3),
        ("en", 'go <pause dur="0.4"/> on <speaker 2> now', "go on now", 0, 3),
        ("en", "he said <foreign>hola</foreign> twice", "he said twice", 1, 4),
        ("en", "thanks", "thanks <for watching this whole video>", 5, 1),
        ("ru", "он сказал <<привет>> мне", "он сказал мне", 1, 4),
        ("de", "am Ein- und Ausgang", "am und Ausgang", 1, 4),
        ("en", "yes no", "[_BEG_] Yes. [SPEAKER_TURN] No.[_TT_150]", 0, 2),
        ("en", "if x < y", "if x less than y", 0, 5),
        ("en", "(%HESITATION) we left", "we %HESITATION left", 0, 2),
        ("en", "5 % of them", "five percent of them", 0, 4),
        ("en", "she 'll say we do n't know", "She'll say we don't know.", 0, 5),
        ("en", "press 's' now", "press s now", 0, 3),
        ("fr", "l' eau qu' il boit", "L’eau qu'il boit", 0, 3),
        ("zh", "你好", "<|zh|><|NEUTRAL|>你号", 1, 2),
    ],
)
def test_markup_is_not_speech(lang, reference, hypothesis, errors, words):
    assert counted(reference, hypothesis, lang) == (errors, words)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "words"),
    [
        ("we pa- painted it", "we painted it", 0, 3),
        ("we (PA-) painted it", "we pa painted it", 0, 3),
        ("we (pa-) painted it", "we paid painted it", 0, 3),
        ("we (-ted) painted it", "we wanted painted it", 0, 3),
        ("we pa- painted it", "we sold painted it", 1, 3),
        ("we p- painted it", "we put painted it", 1, 3),
        ("pre- and post-war art", "and post-war art", 1, 5),
        ("the agency (NASA) said", "the agency said", 1, 4),
        ("万uhr- um- yes", "万uhr- yes", 0, 3),
        ("ask Mr- Lee", "ask mister Lee", 0, 2),
        ("wait-- no", "no", 1, 2),
    ],
)
def test_a_broken_off_word_may_be_left_out_or_completed(reference, hypothesis, errors, words):
    assert counted(reference, hypothesis) == (errors, words)


@pytest.mark.parametrize(
    "mark",
    "[REDACTED]; [inaudible 00:12:05]; <unk>; (inaudible); (( )); [CREDIT_CARD_NUMBER]; [NAME_GIVEN_1]; "
    "[PHONE NUMBER]; <PERSON>; ****; XXXX-XXXX; #### ####; ███; [name removed]; [PII] [PII]; [name]; [credit_card]; "
    "[Customer Name]; {REDACTED}; ***; ХХХХ; XXX-XX-XXXX; $[AMOUNT]; [NAME]'s; {[NAME] / Ann}; <unk></s>".split("; "),
)
@pytest.mark.parametrize("heard", ["", "4417", "four four one seven", "Ann Lee", "[REDACTED]", "zero " * 12])
def test_a_withheld_span_matches_whatever_was_heard_there(mark, heard):
    assert counted(f"my card ends in {mark}, thanks", f"My card ends in {heard}. Thanks.") == (0, 5)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "words"),
    [
        ("it is **** **** **** 1234", "it is 4111111111111234", 0, 5),
        ("it is XXXX-XXXX-XXXX-1234", "it is 4111 1111 1111 1234", 0, 5),
        ("it is 41********34", "it is 41 11 11 11 11 34", 0, 6),
        ("it is ***-**-6789", "it is 123-45-6789", 0, 6),
        ("it is ***-**-6789", "it is 123-45-6788", 1, 6),
        ("ask j*** now", "ask John now", 0, 3),
        ("ask j*** now", "ask Ann now", 1, 3),
        ("so d**ned bad", "so damned bad", 0, 3),
        ("so d**ned bad", "so d**ned bad", 0, 3),
    ],
)
def test_what_a_mask_leaves_must_be_heard(reference, hypothesis, errors, words):
    assert counted(reference, hypothesis) == (errors, words)


@pytest.mark.parametrize(
    "tag",
    "[noise]; [LAUGHTER]; [phone]; [PHONE RINGS]; [PHONE_RINGING]; [beep]; <SIL>; [unknown]; [indistinct chatter]; "
    "[Person 1]".split("; "),
)
def test_a_noise_forgives_no_word(tag):
    assert counted(f"hold {tag} please", "hold on now please") == (2, 2)


def test_a_withheld_span_forgives_twenty_words_and_no_error_around_it():
    words = [f"{first}{second}" for first in "bdfgk" for second in "aeiou"]
    assert counted("it is [REDACTED] bye", f"it is {' '.join(words)} bye") == (5, 3)
    assert counted("it is [REDACTED] bye now", "at is Ann Lee bye") == (2, 4)


def test_a_loop_does_not_hide_in_a_withheld_span():
    assert counted("it is [REDACTED] bye", "it is Ann " + "thank you " * 5 + "bye") == (10, 3)


def test_a_reference_that_is_all_inaudible_forgives_nothing():
    assert counted("[INAUDIBLE]", "thanks for watching") == (3, 0)


@pytest.mark.parametrize("reference", ["[REDACTED]", "[CREDIT_CARD].", "****"])
def test_a_turn_that_is_all_redacted_matches_what_was_heard(reference):
    assert counted(reference, "four one one one") == (0, 0)
    assert flag(reference, "four one one one", "en")[:2] == (False, False)
    assert flag(reference, "thank you " * 5, "en").loop


def test_withheld_spans_are_found_all_through_a_long_call():
    reference = " ".join(f"turn w{'abcdefghij'[at % 10]} goes on to [NAME] and then stops here" for at in range(400))
    assert counted(reference, reference.replace("[NAME]", "Ann Marie Lee")) == (0, 3600)


@pytest.mark.parametrize(
    ("lang", "reference", "hypothesis", "errors"),
    [
        ("en", "the fitz gerald boys", "the Fitzgerald boys", 0),
        ("en", "the stonewall held", "a stone wall held", 1),
        ("en", "have an ice day", "have a nice day", 0),
        ("en", "in to in", "into in", 0),
        ("en", "twentyone threefold", "twenty one three fold", 0),
        ("ru", "не смотря на то что бы", "несмотря на то чтобы", 0),
        ("ko", "할 수 있다", "할수있다", 0),
        ("en", "one of ten", "one often", 2),
        ("en", "ten or twelve", "tenor twelve", 2),
        ("en", "rooms 2 1", "rooms 21", 1),
        ("nl", "vijf tiende", "vijftiende", 2),
        ("nl", "tussen twee en dertig", "tussen tweeëndertig", 3),
        ("en", "he is now here", "he is nowhere", 2),
        ("en", "a symptomatic child", "asymptomatic child", 2),
        ("en", "we'll go", "well go", 1),
        ("ro", "s-a dus", "sa dus", 2),
    ],
)
def test_spaces_are_not_heard_unless_they_decide_a_number(lang, reference, hypothesis, errors):
    assert counted(reference, hypothesis, lang)[0] == errors
    assert counted(hypothesis, reference, lang)[0] == errors


@pytest.mark.parametrize(
    ("lang", "reference", "hypothesis", "errors"),
    [
        ("tr", "ılık iğne", "ILIK İĞNE", 0),
        ("tr", "sinir", "SINIR", 1),
        ("en", "it is", "IT IS", 0),
        ("fr", "ma sœur", "ma soeur", 0),
        ("de-CH", "GROSSE FÜSSE", "große Füße", 0),
        ("fa", "یک کتاب می‌خوانم", "يك كتاب می خوانم", 0),
        ("ar", "ذَهَبَ الوَلَدُ", "ذهـــب الولد", 0),
        ("ar", "ذَهَبَ", "ذهبت", 1),
        ("he", "בֹּקֶר טוֹב", "בקר טוב", 0),
        ("zh-TW", "他們看著電視", "他们看着电视", 0),
        ("zh", "買", "卖", 1),
        ("ja", "電", "电", 1),
    ],
)
def test_case_and_letters_follow_the_language(lang, reference, hypothesis, errors):
    assert counted(reference, hypothesis, lang)[0] == errors


def test_german_numerals_are_read_without_the_rule_for_letters():
    reduced = methodologies.resolve("v3.1").without("letters")
    assert counted("dreißig am dreißigsten Mai", "30 am 30. Mai", "de", reduced) == (0, 4)


def test_without_its_further_rules_it_is_v3():
    reduced = replace(methodologies.resolve("v3.1"), name="v3", rules=frozenset(RULES["v3"]))
    assert [load(reduced, lang).signature for lang in ("en", "de")] == [
        load("v3", lang).signature for lang in ("en", "de")
    ]


def test_a_file_that_names_no_base_keeps_its_figures(tmp_path):
    (tmp_path / "house.yaml").write_text("rules: {hesitations: false}\n")
    assert methodologies.resolve(tmp_path / "house.yaml").base == "v3"


@pytest.mark.parametrize("methodology", ["exact", "v1", "v2", "whisper-english"])
def test_alternatives_are_no_words_under_any_methodology(methodology):
    reference = "we { will leave / left } { now / @ } ok"
    heard = ["we left ok", "we will leave now ok", "we will left ok", ""]
    assert [counted(reference, each, methodology=methodology) for each in heard] == [(0, 3), (0, 3), (1, 3), (3, 3)]
    assert load(methodology, "en", choices=False).count(reference, heard[0]).errors > 0


@pytest.mark.parametrize(
    ("reference", "hypothesis", "loop", "hallucination"),
    [
        ("my card ends in [REDACTED]", "My card ends in four four one seven, expiry May.", False, False),
        ("my card ends in [REDACTED]", "My card ends in. Thank you. Thank you. Thank you.", True, False),
        ("it is [NAME] bye", "it is " + "we will see you all again next time " * 3 + "bye", True, False),
        ("it is [NAME] bye", "it is " + "4417 " * 30 + "bye", True, False),
        ("it is [NAME] bye", f"it is {' '.join(a + b + 'n' for a in 'bdfgkl' for b in 'aeiou')} bye", False, True),
        ("the cloud sailed on", "the" + " <unk>" * 30, True, False),
        ("", "<|nospeech|>", False, False),
        ("", "[BLANK_AUDIO]", False, False),
        ("(inaudible)", "uh", False, False),
        ("(inaudible)", "thanks for watching", False, True),
    ],
)
def test_the_flags_excuse_what_a_withheld_span_matches_and_no_more(reference, hypothesis, loop, hallucination):
    assert flag(reference, hypothesis, "en")[:2] == (loop, hallucination)

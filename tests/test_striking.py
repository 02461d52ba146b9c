"""Keys are struck from what is stored, and answers are left as they came."""

import base64
import json

import pytest
from providers import KEY
from providers.calling import engine
from providers.deepgram import results

from earmark.runners import tasks
from earmark.runners.tasks import Outcome, answered, attempt
from earmark.store.journal import Attempt, open_journal

COMMAND = engine(kind="command", command=["asr", "{input}"], revision="1")


def stored(response, *secrets, by=COMMAND):
    outcome = answered(by, response, 1).without(secrets)
    return json.loads(outcome.response), outcome.error


def test_an_unrelated_password_changes_no_transcript(bench, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "12345678")
    (bench.root / "asr.sh").write_text("echo my account is 12345678")
    command = "{kind: command, command: [sh, asr.sh, '{input}'], revision: 1}"
    bench.edit("conf/study/calls.yaml", "{kind: tones, model: model.txt}", command)
    bench.stages("plan", "prepare", "transcribe")
    hypotheses = bench.with_responses("hypotheses/hypotheses")
    assert set(hypotheses["hypothesis"]) == {"my account is 12345678"}


@pytest.mark.parametrize("password", ["12345678", "password123", "open sesame please now", "555-123-4567-8901"])
def test_a_password_that_was_said_stays_in_the_words_and_the_key_beside_it_goes(password):
    said = {"text": f"it is {password}", "words": [{"word": password}]}
    assert stored(said | {"echo": f"Bearer {KEY}"}, password, KEY) == (said | {"echo": "Bearer [key]"}, None)


def test_a_password_in_a_partial_stays():
    messages = results("12345678"), results("twelve million", final=True)
    response = {"events": [{"at_ms": 1, "message": message} for message in messages]}
    assert stored(response, "12345678", by=engine(kind="deepgram-live")) == (response, None)


@pytest.mark.parametrize("response", [{"text": "б2345"}, {"text": "a", "confidence": 0.12345678, "samples": 12345678}])
def test_numbers_and_escapes_are_never_struck(response):
    assert stored(response, "12345678", "04312345") == (response, None)


@pytest.mark.parametrize("secret", [KEY, "12345678", 'pa"ss/wörd'])
def test_a_secret_that_was_not_said_is_struck_in_any_form(secret):
    echoes = [secret, json.dumps({"auth": secret}), base64.b64encode(secret.encode()).decode()]
    response = {"text": "red", "debug": {secret: echoes}, "events": [{"type": "message", "text": secret}]}
    assert stored(response, secret)[0] == {
        "text": "red",
        "debug": {"[key]": ["[key]", '{"auth": "[key]"}', "[key]"]},
        "events": [{"type": "message", "text": "[key]"}],
    }


def test_a_transcript_that_holds_a_key_is_struck_and_not_scored():
    assert stored(f"using {KEY} red cat", KEY) == (
        "using [key] red cat",
        "The transcript held the value of a secret variable, so it is not scored.",
    )


@pytest.mark.parametrize(
    ("response", "status", "repaired"),
    [
        ('{"text": "a", "p": [0.[key]9e-05, -[key], 2], "q": true}', "answered", {"p": [None, None, 2], "q": True}),
        ('{"text": "a", "echo": "\\"1[key]"}', "answered", {"echo": '"1[key]'}),
        ('{"text": "account [key]"}', "failed", {"text": "account [key]"}),
        ('{"text": "\\u[key]"}', "failed", None),
    ],
)
def test_what_the_first_release_struck_wrongly_is_repaired_or_fails(response, status, repaired):
    found = tasks.rechecked(
        COMMAND, attempt(COMMAND, "k", Outcome(), None)._replace(response=response), in_pieces=False
    )
    assert (found.status, json.loads(found.response or "null")) == (status, repaired and {"text": "a"} | repaired)


def test_a_journal_that_the_first_release_damaged_transcribes_again(bench):
    def hypotheses():
        bench.stages("plan", "prepare", "transcribe")
        return bench.with_responses("hypotheses/hypotheses")

    first, second = hypotheses().head(2).select(Attempt._fields).rows()
    with open_journal(bench.root / ".earmark") as journal:
        # The earliest answer stands.
        for name, row, damage in (("a", first, ("{", '{"p": 0.[key], ')), ("b", second, ("green", "[key]"))):
            old = Attempt(*row)._replace(attempt=name, finished_at="2026")
            journal.append(old._replace(response=old.response.replace(*damage, 1)))
    found = hypotheses().head(2)
    assert found["hypothesis"].to_list() == ["red cat 1", "green dog two"]
    assert found["attempt"].to_list() == ["a", second[0]]


def test_a_transcript_that_says_the_mark_of_a_struck_key_is_an_answer():
    fresh = attempt(COMMAND, "k", answered(COMMAND, "press [key] one", 0).without([KEY]), None)
    assert tasks.rechecked(COMMAND, fresh, in_pieces=False) == fresh
    assert (fresh.status, COMMAND.collected(fresh.response, in_pieces=False)) == ("answered", "press [key] one")


def test_a_faulty_collector_turns_no_stored_answer_into_a_failure(monkeypatch):
    fresh = attempt(COMMAND, "k", answered(COMMAND, "red cat", 0), None)
    monkeypatch.setattr(type(COMMAND), "text", lambda response: response["typo"])
    assert tasks.rechecked(COMMAND, fresh, in_pieces=False) == fresh

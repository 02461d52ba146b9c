"""The review's page in a real browser."""

import re
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from browsers import browser_fixture  # noqa: F401 (a fixture)
from playwright.sync_api import expect
from reviewing import MODELS, bare_fixture, make_study, spoken  # noqa: F401 (a fixture)

from earmark.pipeline.review import start
from earmark.review import records
from earmark.review.server import serving
from earmark.store.journal import open_journal
from earmark.workspace import Workspace

pytestmark = pytest.mark.slow


@pytest.fixture
def context(browser):
    """A script's error, a refusal by the page's policy, or a request to another address fails the test."""
    with browser.new_context() as context:
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield context
    assert faults == []


def stored(bench):
    """Return the words of each standing answer, the latest last."""
    with open_journal(bench.root / ".earmark") as journal:
        found = records.standing(records.read(journal, bench.table("clips")["source_sha256"].unique()))
    return [
        answer.words
        for answer in sorted((a for each in found.values() for _, a in each.answered), key=lambda a: a.time)
    ]


def opened(context, address):
    page = context.new_page()
    page.goto(address)
    expect(page.locator("#start")).to_be_visible()
    page.keyboard.press("Enter")
    return page


def press(page, key, answered):
    page.keyboard.press(key)
    expect(page.locator("#progress")).to_contain_text(re.compile(f"^{answered} of"))


def test_a_round_goes_by_keyboard_with_undo_a_reload_and_a_second_tab(bare, context):
    make_study(bare, spoken(8, words=30))
    bare.stages()
    sitting, player = start(Workspace.find(), 5, auditing=False)
    heard = []
    context.on("request", lambda sent: "/audio/" in sent.url and heard.append(sent.url.split("/")[-2:]))
    with serving(sitting, player, None) as (address, finished):
        page, items = opened(context, address), list(sitting.questions)
        page.wait_for_function("() => document.querySelector('audio').played.length")
        assert [items[1], "0"] in heard
        second = page.locator(".choice span").nth(1).inner_text()
        press(page, "2", 1)
        press(page, "0", 2)
        press(page, "x", 3)
        press(page, "u", 2)
        with page.expect_request(f"**/audio/{items[2]}/1"):
            page.keyboard.press("w")
        page.keyboard.press("t")
        page.keyboard.type("Two, 1 ? Wux")
        press(page, "Enter", 3)
        first = page.locator(".choice span").first.inner_text()
        page.keyboard.press("Shift+Digit1")
        page.keyboard.type(" more")
        press(page, "Enter", 4)
        assert stored(bare) == [second, "", "two 1 [inaudible] wux", f"{first} more"]

        page.reload()
        expect(page.locator("#progress")).to_contain_text("4 of")
        press(page, "Enter", 4)
        press(opened(context, address), "x", 5)
        press(page, "1", 5)
        for answered in range(6, len(items) + 1):
            press(page, "1", answered)
        assert not re.search("good|fair|poor|WER", page.content())
        page.keyboard.press("Enter")
        expect(page.locator("#farewell")).to_contain_text("in your terminal")
        assert (finished.is_set(), len(stored(bare))) == (True, len(items))


def test_hostile_text_stays_text_at_phone_width_and_only_the_page_is_answered(bare, context):
    hostile = "a\"/onload='alert(1)'&lt;img&gt;" + "w" * 300
    make_study(
        bare,
        {"c": "red fox red two", "d": "red fox red"},
        {"one": f"fox {hostile}\n", "two": "fox <img/src=x/onerror=alert(1)>\n"},
    )
    bare.stages()
    sitting, player = start(Workspace.find(), None, auditing=False)
    with serving(sitting, player, None) as (address, _):
        page = opened(context, address)
        page.set_viewport_size({"width": 360, "height": 700})
        assert set(page.locator(".choice span").all_inner_texts()) == {hostile, "img/src=x/onerror=alert(1"}
        assert page.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [0, 360]

        def status(url, data=None, **headers):
            try:
                return (
                    urllib.request.build_opener(urllib.request.ProxyHandler({}))
                    .open(urllib.request.Request(url, data, headers))
                    .status
                )
            except urllib.error.HTTPError as refusal:
                return refusal.code

        answer, as_json = (
            b'{"item": "%s", "words": "a"}' % next(iter(sitting.questions)).encode(),
            {"Content-Type": "application/json"},
        )
        assert [
            status(address.rsplit("/", 2)[0] + "/questions"),
            status(f"{address}questions", Host="other.invalid"),
            status(f"{address}answers", answer, Origin="http://other.invalid", **as_json),
            status(f"{address}answers", answer),
            status(f"{address}audio/..%2F..%2Fparams.yaml/0"),
            status(f"{address}..%2Fserver.py"),
        ] == [404, 400, 403, 415, 404, 404]
    assert stored(bare) == []


def test_a_kill_loses_no_answer_and_the_page_says_so(bare, context):
    make_study(bare, spoken(8))
    bare.stages()
    with subprocess.Popen(["earmark", "review", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            count, address = re.match(r"(\d+) questions, .* at (\S+)", server.stdout.readline()).groups()
            page = opened(context, address)
            press(page, "x", 1)
            press(page, "0", 2)
        finally:
            server.kill()
    page.keyboard.press("1")
    expect(page.locator("#fault")).to_contain_text("That was not stored")
    assert stored(bare) == ["?", ""]
    assert len(start(Workspace.find(), None, auditing=False)[0].questions) == int(count) - 2


def test_ctrl_c_ends_a_sitting(bare):
    make_study(bare, spoken(8))
    bare.stages()
    with subprocess.Popen(["earmark", "review", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "questions" in server.stdout.readline()
            server.send_signal(signal.SIGINT)
            assert server.wait(20) == 0
        finally:
            server.kill()

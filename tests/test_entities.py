import random
import time
from importlib.resources import files

import pytest
from num2words import num2words

from earmark.errors import BadInput
from earmark.methodologies import RULES, load
from earmark.methodologies.entities import KINDS, Tally, holds_number, judge
from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.entities.tally import sort_out
from earmark.methodologies.v3.languages import grammar
from earmark.methodologies.v3.lattice import joined
from earmark.methodologies.v3.reader import Reader


def cases(text: str) -> list[list[str]]:
    return [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]


# Language, kind, reference, hypotheses with its value, hypotheses with another.
ONE_ENTITY = cases("""
en | time | at seven thirty | at half past seven; at 7:30; at 7.30 | at 7:13; at seven; at 7:30 pm; at half past eight
en | time | at 7:30 | at half past seven; at seven thirty | at 19:30; at 730; at seven thirty five
en | time | by four forty five | by 4.45; by a quarter to five | by four point four five; by quarter to four
en | time | at 7:30 p.m. | at 19:30; at half past seven in the evening; at 7:30PM | at 7:30 a.m.; at 7:30
en | time | at ten o'clock | at 10:00; at 10 o'clock; at 10 | at 10:30; at two o'clock
en | time | at twenty to five | at 4:40; at four forty | at 5:20
en | time | from 8:30 A. M. | from eight thirty a m; from 8:30am; from 830 AM | from 8:30 P. M.; from eight thirty p m
en | time | at 1:00a.m. | at one AM; at 1 a. m. | at 1:00p.m.; at one PM
en | time | by 1030 am | by ten thirty a.m.; by 10:30 am; by 10 30 am | by 1030 pm; by ten thirty p m; by 1013 am
en | time | at 12 pm | at noon | at midnight
en | price | forty two dollars and fifty cents | $42.50; 42 dollars 50 | $42.15; €42.50; $42
en | price | $1.5 million | one and a half million dollars; $1,500,000; $1.5M | $1.5 billion; 1.5 million
en | price | fifty cents | $0.50; 50¢ | $50; fifteen cents
en | price | one hundred fifty dollars | $150 | $10050; $100.50
en | price | a dollar | $1; one dollar | a euro
en | phone | five five five, oh one four two | 555-0142; 5550142 | 555-0143; 555-01422; 555-014
en | phone | 555-0142 | triple five zero one forty two; 555, 0142 | five five oh one four two
en | phone | +1 (212) 555-0198 | plus one two one two five five five oh one nine eight | 212 555 0198
en | date | on the ninth of June | on June 9; on June 9th; on 9 June | on June 19; on July 9; on June 9, 2020
en | date | March third, twenty twenty eight | 3/3/2028; 2028-03-03; the 3rd of March 2028 | March 3, 2018; March 3
en | date | 3/4/2026 | March 4th, 2026 | 4/3/2026
en | number | by eight percent | by 8%; by 8 per cent | by 80%; by 8; by $8
en | number | fifteen hundred | 1,500; one thousand five hundred | fifty hundred; 15
en | number | in nineteen oh five | in 1905 | in 1950
en | number | minus two point five | -2.5; negative two and a half | 2.5; -25
en | number | the twenty first | the 21st | the twenty one; the 20th
en | number | two thirds | 2/3 | 3/2; two
en | number | the 1990s | the nineteen nineties | the nineteen ninety
en | date | on Jun 6, 1974 | on June sixth nineteen seventy four | on Jul 6, 1974
en | number | ran 5 km | ran five kilometres; ran 5km; ran five k m | ran 5 m; ran five miles; ran 5; ran 5 km/h
en | number | take five milligrams | take 5 mg | take 5 ml; take five micrograms
en | number | up 5 m | up five meters | up 5 million
en | number | at 20 °C | at twenty degrees Celsius | at 20 °F
en | number | for three days | for 3 days | for three weeks
en | number | fiscal 2020 year | fiscal 2020 here | fiscal 2012 year
en | number | room 1 | room one | room won
en | number | nine one one | 911 | 912
en | number | twenty three | 23; twenty, uh, three | two three; 23 4
ru | time | в семь тридцать | в 7:30; в половине восьмого; в полвосьмого | в половине седьмого; в 7:13
ru | time | в 19:45 | без четверти восемь; в девятнадцать часов сорок пять минут | в 19:40
ru | time | в десять минут восьмого | в 7:10 | в 8:10
ru | time | в семь часов вечера | в 19:00; в 7 вечера | в семь утра
ru | price | сорока двух рублей пятидесяти копеек | 42,50 ₽; 42 руб. 50 коп. | 42 рублей; 42,50 $
ru | price | полтора миллиона долларов | $1,5 млн; 1 500 000 долларов | 1,5 млрд долларов
ru | price | 500 тыс. руб. | полмиллиона рублей; 500 000 ₽ | 500 руб.
ru | phone | восемь девятьсот два сто три сорок пять ноль семь | 8 (902) 103-45-07; 8 902 103 45 07 | 8 902 103-45-70
ru | date | девятого мая тысяча девятьсот сорок пятого года | 9 мая 1945 г.; 09.05.1945 | 9 мая 1955 года
ru | number | о пятистах девяноста шести | о 596 | о 569
ru | number | до 5 °C | до пяти градусов; до пяти градусов Цельсия | до 5 °F
ru | number | всего 20 кг | всего двадцать килограммов | всего двадцать километров; всего 20 г
ru | number | две целых двадцать пять сотых | 2,25 | 2,5
ru | number | в XIX веке | в 19 веке; в девятнадцатом веке; в 19-м веке | в XX веке
ru | number | 5-летний план | пятилетний план | шестилетний план
ro | time | la ora șapte și jumătate | la ora 7:30; la șapte treizeci | la ora 7:15
ro | time | la opt fără un sfert | la 7:45 | la 8:15
ro | price | patruzeci și doi de lei și cincizeci de bani | 42,50 lei; 42,5 RON | 42,50 euro; 42 de lei
ro | phone | zero șapte doi doi, unu doi trei, patru cinci șase | 0722 123 456 | 0722 123 465
ro | date | întâi decembrie o mie nouă sute optsprezece | 1 decembrie 1918; 01.12.1918 | 1 decembrie 1980
ro | number | douăzeci de mii la sută | 20.000% | 20.000
ro | number | la 20 km | la douăzeci de kilometri | la douăzeci de metri
nl | number | nog 15 kg | nog vijftien kilo | nog vijftien gram; nog vijf tien kilo
nl | time | om half acht | om 7:30; om 19.30 uur; om zeven uur dertig | om 8:30
nl | time | om tien voor half acht | om 7:20; om twintig over zeven | om 7:40
nl | price | tweeënveertig euro vijftig | € 42,50; 42 euro en 50 cent | € 24,50
nl | phone | nul zes twaalf vierendertig zesenvijftig achtenzeventig | 06-12345678 | 06-12345687
nl | date | negen juni tweeduizend zesentwintig | 9 juni 2026; 9-6-2026 | 6-9-2026
nl | number | anderhalf miljoen | 1,5 miljoen; 1.500.000 | 1 miljoen
de | time | um 7:30 Uhr | um 07:30 Uhr; um sieben Uhr dreißig | um 7:13 Uhr; um sieben Uhr zwanzig
de | number | etwa 1.500 Leute | etwa 1500 Leute; etwa tausendfünfhundert Läute | etwa 1,5 Leute; etwa tausend Leute
de | number | am 3. Tag | am dritten Tag | am vierten Tag
de | number | nur 5 Millionen | nur fünf Millionen; nur 5.000.000 | nur 5 Milliarden; nur fünf
fr | number | les 20 ans | les vingt ans; les vingt an | les vingt-cinq ans; les quatre-vingts ans
es | number | la 11.ª vez | la undécima vez | la décima vez
de | price | nur 4,50 € | nur €4.50 | nur 4,50 $
ja | number | りんごが15個 | りんご15個 | りんごが50個
""")


@pytest.mark.parametrize(("lang", "kind", "reference", "same", "other"), ONE_ENTITY, ids=[row[2] for row in ONE_ENTITY])
def test_value_counts_and_wording_does_not(lang, kind, reference, same, other):
    # An error elsewhere, so that v3's verdict on the whole pair decides nothing.
    def tally(hypothesis):
        return judge(f"alpha beta {reference} gamma delta", f"omega beta {hypothesis} gamma delta", lang)

    for hypothesis in [reference, *same.split("; ")]:
        assert tally(hypothesis) == Tally(**{f"{kind}_right": 1, f"{kind}_total": 1}), hypothesis
    for hypothesis in other.split("; "):
        assert tally(hypothesis) == Tally(**{f"{kind}_total": 1}), hypothesis


def sums(tally: Tally) -> tuple[int, int, int]:
    right, total, spurious = (
        sum(getattr(tally, f"{kind}_{name}") for kind in KINDS) for name in ("right", "total", "spurious")
    )
    return right, total, spurious


@pytest.mark.parametrize(
    ("lang", "text"),
    cases("""
    en | No one came, and one of them left a second later
    en | Thousands saw half of the first quarter in May
    en | [noise 2] so I may go at midnight
    ru | один из них привёл семью и тысячи гостей
    ro | o femeie și un bărbat au mai venit
    nl | een man met een hond
    de | sieben Zwerge
    """),
)
def test_articles_pronouns_and_vague_words_are_no_numbers(lang, text):
    assert not holds_number(text, lang)
    assert judge(text, "", lang) == judge("", text.replace("2", ""), lang) == Tally()


@pytest.mark.parametrize(
    ("reference", "hypothesis", "right_total_spurious"),
    [
        ("take 5 now and leave the rest for later", "take some now and leave the rest for 5", (0, 1, 1)),
        ("open 9-5, 7-8", "open 9-5, 7-9", (3, 4, 0)),
        ("from 5 to 7", "from 7 to 5", (0, 2, 0)),
        ("take 5 now", "take 5 7 now", (0, 1, 0)),
        ("take 5 now", "take 7 5 now", (0, 1, 0)),
        ("take 5 now", "take 5. 7 now", (1, 1, 1)),
        ("take 5 to go", "take 5 two go", (1, 1, 1)),
        ("one of them, too", "1 of them, 2", (0, 0, 1)),
        ("in 2018, 2019, 2020", "in twenty eighteen twenty nineteen twenty twenty too", (3, 3, 0)),
        ("five to ten million dollars", "so $5 million to $10 million", (2, 2, 0)),
        ("5% to 10%", "so five to ten percent", (2, 2, 0)),
        ("two or three hundred", "200 or 300", (2, 2, 0)),
        ("a $15 million one time gain", "the $15,000,000 gain", (1, 1, 0)),
        ("it is $4.99 now", "that is four ninety nine now", (1, 1, 0)),
        ("5-10 km away", "so five to ten kilometers away", (2, 2, 0)),
        ("take 5 mg/kg now", "take 5 mg/l now", (0, 1, 0)),
        ("take 5 mg/kg now", "make five milligrams a kilo now", (1, 1, 0)),
        ("take twenty five now", "take 20 5 now", (0, 1, 0)),
        ("in World War I he fell", "in World War 1 she fell", (0, 0, 0)),
        ("<speaker 2> take 5 now", "<|0.00|> make 5 now <|2.40|>", (1, 1, 0)),
        ("it ends in [REDACTED] thanks", "at ends in 4417 thank you", (0, 0, 0)),
        ("card [CARD_NUMBER] pay 50", "card 4417 1234 pay 60", (0, 1, 0)),
        ("so call 555 **** today", "do call 555 0142 today", (1, 1, 0)),
        ("it ends in [noise] thanks", "it ends in 4417 thanks", (0, 0, 1)),
        ("[INAUDIBLE]", "4417", (0, 0, 1)),
        ("[REDACTED]", "4417", (0, 0, 0)),
        ("take {fifteen / fifty} now", "make 50 now", (1, 1, 0)),
        ("take {fifteen / fifty} now", "make 60 now", (0, 1, 0)),
        ("take {twelve / a dozen} now", "make a dozen now", (1, 1, 0)),
        ("take {a dozen / twelve} now", "make 12 now", (0, 0, 0)),
        ("please take {two / @} now", "so take now", (1, 1, 0)),
        ("please take {two / @} now", "so take three now", (0, 1, 0)),
    ],
)
def test_an_entity_is_judged_at_its_place(reference, hypothesis, right_total_spurious):
    assert sums(judge(reference, hypothesis, "en")) == right_total_spurious


@pytest.mark.parametrize(
    ("lang", "options"),
    [("en", {}), ("nl", {}), ("ro", {}), ("ru", {}), ("ru", {"case": "genitive"}), ("ru", {"case": "instrumental"})],
)
@pytest.mark.parametrize("form", ["cardinal", "ordinal"])
@pytest.mark.slow
def test_spelled_numbers_have_the_value_that_num2words_spelled(lang, options, form):
    rng = random.Random(0)
    # num2words gets large ordinals, Romanian millions and "optulea" wrong.
    digits = 3 if form == "ordinal" else 6 if lang == "ro" else 10
    for number in (rng.randrange(8, 10 ** rng.randint(1, digits)) for _ in range(100)):
        spelled = num2words(number, lang=lang, to=form, **options).replace(",", "").replace("optlea", "optulea")
        (found,) = sort_out(f"x {spelled} x", "", lang)[1]
        assert found.values[0] == f"{form.replace('cardinal', 'number')} {number}", spelled
        assert sums(judge(f"y {spelled} y", f"z {number + 1} y", lang))[:2] == (0, 1), spelled


def a_reading(slots, rng) -> str:
    lattice, words = joined(slots), []
    node = lattice.end
    while node:
        node, _, word = rng.choice([arc for arc in lattice.arcs if arc[1] == node])
        words += [rng.choice(sorted(word.forms))] if word else []
    return " ".join(reversed(words))


@pytest.mark.parametrize("lang", ["en", "ru", "ro", "nl"])
@pytest.mark.slow
def test_a_pair_without_v3_errors_has_no_wrong_entity(lang):
    rules = frozenset(RULES["v3.1"])
    rng, reader, v3 = random.Random(1), Reader(grammar(lang, rules), rules, []), load("v3.1", lang)
    shapes = "# ## ### #### #.## #,# #:3# 1#:00 $## €#,## ##% #-## 1/# 0##-#### 1#.03.20## -# XIV , word".split()
    faultless = 0
    for _ in range(100):
        shape = " ".join(rng.choices(shapes, k=rng.randint(1, 3)))
        written = "".join(rng.choice("123456789") if sign == "#" else sign for sign in shape)
        spoken = a_reading(reader.hypothesis(written), rng)
        for pair in ((written, spoken), (spoken, written)):
            right, total, spurious = sums(judge(*pair, lang))
            assert total == sums(judge(pair[0], "", lang))[1]
            if not v3.count(*pair).errors:
                faultless += 1
                assert (right, spurious) == (total, 0), pair
    assert faultless > 150


@pytest.mark.parametrize("lang", ["en", "ru", "ro", "nl", "de"])
def test_any_jumble_of_numerals_is_right_against_itself(lang):
    rng, known = random.Random(2), lexicon(lang)
    binding = [word for field in known.wording if isinstance(field, frozenset) for word in sorted(field)]
    written = "0 5 07 12 2020 1,5 .5 3/4 1/0 7:30 5th 2-х 1.2.3 $ € % - + , . ½ 10² ٣".split()
    pools = [pool for pool in (sorted(known.openers), sorted(known.multipliers), binding, written) if pool]
    for _ in range(300):
        text = " ".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 8)))
        right, total, spurious = sums(judge(text, f"{text} ", lang))
        assert (right, spurious) == (total, 0), text


@pytest.mark.parametrize(
    ("lang", "term", "reference", "hypothesis", "right_total"),
    [
        ("en", "Acme Colour Lab", "at ACME color-lab today", "at Acme, colour lab", (1, 1)),
        ("en", "Acme Lab", "at Acme Lab today", "at Acme Lap today", (0, 1)),
        ("en", "Acme Lab", "at Acme Lab today", "at Acme big Lab today", (0, 1)),
        ("en", "Acme", "Acme said that it would sell", "he said that it would sell Acme", (0, 1)),
        ("en", "Acme", "Acme and Acme", "Acme and acne", (1, 2)),
        ("en", "Acme", "Acme Acme", "Acme", (1, 2)),
        ("en", "art", "a party [art]", "art", (0, 0)),
        ("en", "COVID-19", "of covid nineteen now", "of COVID 19 now", (1, 1)),
        ("en", "COVID-19", "of COVID-19 now", "of covid ninety now", (0, 1)),
        ("en", "Dr. Lee", "ask doctor Lee", "ask Dr Lee", (1, 1)),
        ("en", "healthcare", "in health care", "in healthcare", (1, 1)),
        ("en", "Fitzgerald", "ask <COMMA> Fitzgerald now", "ask Fitz Gerald now", (1, 1)),
        ("en", "IBM", "at I B M now", "at I.B.M. now", (1, 1)),
        ("en", "Jon Lee", "ask {Jon / John} Lee", "ask John Lee", (1, 1)),
        ("en", "John Lee", "ask {Jon / John} Lee", "ask John Lee", (0, 0)),
        ("en", "?", "why?", "why?", (0, 0)),
        ("ru", "Пётр", "это Петр", "это пётр", (1, 1)),
        ("nl", "zorgverzekering", "de zorgverzekering", "de zorg verzekering", (1, 1)),
        ("zh", "北京", "我在北京住", "我在背景住", (0, 1)),
    ],
)
def test_a_term_counts_at_its_place_in_any_spelling(lang, term, reference, hypothesis, right_total):
    assert judge(reference, hypothesis, lang, (term, term.upper()))[-2:] == right_total


@pytest.mark.parametrize(
    "runaway",
    ["five " * 1000, "5, " * 200, "twenty dollars " * 500, "million " * 1000, "7" * 100, "7" * 300],
    ids=lambda text: f"{text[:8]}{len(text)}",
)
def test_a_loop_or_a_huge_number_is_wrong_and_quick(runaway):
    started = time.process_time()
    assert sums(judge("take five now", f"take {runaway} now", "en"))[:2] == (0, 1)
    assert sums(judge(f"take {runaway} now", "take six now", "en"))[0] == 0
    assert time.process_time() - started < 10


def test_a_long_text_without_v3_errors_has_no_wrong_entity():
    said = "our R&D head, Dr. Lee, spent a whole day on the health care colour chart that was 1 m long. "
    heard = "our R and D head doctor Lee spent a whole day on the healthcare color chart that was a meter long "
    assert sums(judge(said * 30, heard * 30, "en")) == (30, 30, 0)


def test_digits_for_a_spelled_number_are_not_spurious_in_a_language_that_is_read_only_in_digits():
    assert sums(judge("die sieben Zwerge schlafen", "die 7 Berge schlafen", "de")) == (0, 0, 0)
    assert sums(judge("die sieben Zwerge schlafen", "die 8 Berge schlafen", "de")) == (0, 0, 1)


@pytest.mark.parametrize(
    ("lang", "reference", "same", "other"),
    [
        ("de", "um 3 Uhr hier", "um drei Uhr Bier", "um halb drei Uhr hier"),
        ("es", "son 2 millones hoy", "son dos millones voy", "son dos millones y medio hoy"),
        ("de", "nur 5 Millionen Euro", "zur 5 Millionen Euro", "nur 5 Millionen Dollar"),
    ],
)
def test_a_half_or_a_currency_is_part_of_the_value_in_the_cldr_languages(lang, reference, same, other):
    assert [sums(judge(reference, each, lang))[:2] for each in (same, other)] == [(1, 1), (0, 1)]


def test_version_1_keeps_its_verdicts_for_the_bundles_that_name_it():
    pairs = [("5 km", "5 m"), ("one hundred fifty dollars", "$10050"), ("8:30 A. M.", "8:30 P. M.")]
    assert [sums(judge(*pair, "en", version=1)) for pair in pairs] == [(1, 1, 0)] * 3
    with pytest.raises(BadInput, match="lacks version 9 of the entities"):
        judge("5", "5", "en", version=9)


def test_the_demo_holds_these_entities():
    rows = (files("earmark") / "presets/demo/clips.tsv").read_text().splitlines()[1:]
    text = " ".join(row.split("\t")[2] for row in rows)
    assert judge(text, "", "en") == Tally(time_total=4, price_total=3, phone_total=3, date_total=3, number_total=2)

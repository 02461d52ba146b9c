import random
import time

import pytest
from num2words import num2words

from earmark.methodologies import load
from earmark.methodologies.entities import KINDS, Tally, holds_number, judge


def cases(text: str) -> list[list[str]]:
    return [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]


# Language, kind, reference, hypotheses with its value, hypotheses with another.
ONE_ENTITY = cases("""
en | time | at seven thirty | at half past seven; at 7:30; at 7.30 | at 7:13; at seven; at 7:30 pm; at half past eight
en | time | at 7:30 | at half past seven; at seven thirty | at 730; at seven thirty five
en | time | by four forty five | by 4.45; by a quarter to five | by four point four five; by quarter to four
en | time | at 7:30 p.m. | at 19:30; at half past seven in the evening; at 7:30PM | at 7:30 a.m.; at 7:30
en | time | at ten o'clock | at 10:00; at 10 o'clock; at 10 | at 10:30; at two o'clock
en | time | at twenty to five | at 4:40; at four forty | at 5:20
en | time | at 12 pm | at noon | at midnight
en | price | forty two dollars and fifty cents | $42.50; 42 dollars 50 | $42.15; €42.50; $42
en | price | $1.5 million | one and a half million dollars; $1,500,000; $1.5M | $1.5 billion; 1.5 million
en | price | fifty cents | $0.50; 50¢ | $50; fifteen cents
en | price | a dollar | $1; one dollar | a euro
en | phone | five five five, oh one four two | 555-0142; 5550142; triple five zero one forty two | 555-0143; 555-01422; 555-014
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
en | number | room 1 | room one | room won
en | number | nine one one | 911 | 912
en | number | twenty three | 23; twenty, uh, three | two three; 23 4
ru | time | в семь тридцать | в 7:30; в половине восьмого; в полвосьмого | в половине седьмого; в 7:13
ru | time | в 19:45 | без четверти восемь; в девятнадцать часов сорок пять минут | в 19:40
ru | time | в десять минут восьмого | в 7:10 | в 8:10
ru | time | в семь часов вечера | в 19:00; в 7 вечера | в семь утра
ru | price | сорока двух рублей пятидесяти копеек | 42,50 ₽; 42 руб. 50 коп. | 42 рублей; 42,50 $
ru | price | полтора миллиона долларов | $1,5 млн; 1 500 000 долларов | 1,5 млрд долларов
ru | phone | восемь девятьсот шестнадцать сто двадцать три сорок пять шестьдесят семь | 8 (916) 123-45-67; 8 916 123 45 67 | 8 916 123-45-76
ru | date | девятого мая тысяча девятьсот сорок пятого года | 9 мая 1945 г.; 09.05.1945 | 9 мая 1955 года
ru | number | о пятистах девяноста шести | о 596 | о 569
ru | number | две целых двадцать пять сотых | 2,25 | 2,5
ru | number | в XIX веке | в 19 веке; в девятнадцатом веке; в 19-м веке | в XX веке
ru | number | 5-летний план | пятилетний план | шестилетний план
ro | time | la ora șapte și jumătate | la ora 7:30; la șapte treizeci | la ora 7:15
ro | time | la opt fără un sfert | la 7:45 | la 8:15
ro | price | patruzeci și doi de lei și cincizeci de bani | 42,50 lei; 42,5 RON | 42,50 euro; 42 de lei
ro | phone | zero șapte doi doi, unu doi trei, patru cinci șase | 0722 123 456 | 0722 123 465
ro | date | întâi decembrie o mie nouă sute optsprezece | 1 decembrie 1918; 01.12.1918 | 1 decembrie 1980
ro | number | douăzeci de mii la sută | 20.000% | 20.000
nl | time | om half acht | om 7:30; om 19.30 uur; om zeven uur dertig | om 8:30
nl | time | om tien voor half acht | om 7:20; om twintig over zeven | om 7:40
nl | price | tweeënveertig euro vijftig | € 42,50; 42 euro en 50 cent | € 24,50
nl | phone | nul zes twaalf vierendertig zesenvijftig achtenzeventig | 06-12345678 | 06-12345687
nl | date | negen juni tweeduizend zesentwintig | 9 juni 2026; 9-6-2026 | 6-9-2026
nl | number | anderhalf miljoen | 1,5 miljoen; 1.500.000 | 1 miljoen
de | time | um 7:30 | um 07:30 | um halb acht; um 7:13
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

from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.text import dates
from app.text.dates.grammar import grammar
from app.text.dates.vocabulary import LANGUAGES

# A Tuesday.
TODAY = date(2025, 5, 20)


def asked(query):
    days, _ = dates.asked_about(query, TODAY)
    return sorted(term[1:] for term, weight in days.items() if weight == 1)


def told(text):
    """Days, or months where it tells of no day."""
    found = sorted({term[1:] for term in dates.told_of(text, TODAY) if "?" not in term})
    return [term for term in found if len(term) == 10] or found


def days(first, count):
    return [str(date.fromisoformat(first) + timedelta(n)) for n in range(count)]


def months(year, first, last):
    return [f"{year}-{month:02}" for month in range(first, last + 1)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what did I eat yesterday?", ["2025-05-19"]),
        ("the day before yesterday", ["2025-05-18"]),
        ("last night", ["2025-05-19"]),
        ("three days ago", ["2025-05-17"]),
        ("What did I take part in a week ago?", days("2025-05-12", 7)),
        ("a week ago", days("2025-05-12", 7)),
        ("in the last 3 days", days("2025-05-17", 4)),
        ("over the past week", days("2025-05-13", 8)),
        ("last Friday", ["2025-05-16"]),
        ("What did I have on Friday?", ["2025-05-16"]),
        ("What do I have on Friday?", ["2025-05-23"]),
        ("Monday last week", ["2025-05-12"]),
        ("last weekend", ["2025-05-17", "2025-05-18"]),
        ("last week", days("2025-05-12", 7)),
        ("last month", ["2025-04"]),
        ("in March", ["2025-03"]),
        ("what did I do in may", ["2025-05"]),
        ("in November", ["2024-11"]),
        ("last May", ["2024-05"]),
        ("next March", ["2026-03"]),
        ("since April", ["2025-04", *days("2025-05-01", 20)]),
        ("in March 2023", ["2023-03"]),
        ("in March last year", ["2024-03"]),
        ("in the last week of August 2023", ["2023-08"]),
        ("on 9 March 2025", ["2025-03-09"]),
        ("on March 9th, 2024", ["2024-03-09"]),
        ("on the 9th of March", ["2025-03-09"]),
        ("on Sept. 3, 2024", ["2024-09-03"]),
        ("on Friday, 4 April", ["2025-04-04"]),
        ("on 2024-02-29", ["2024-02-29"]),
        ("on 25/12/2024", ["2024-12-25"]),
        ("on 3/4/2025", ["2025-03-04", "2025-04-03"]),
        ("last summer", months(2024, 6, 8)),
        ("last winter", ["2024-12", "2025-01", "2025-02"]),
        ("in the summer of 2022", months(2022, 6, 8)),
        ("in 2023", months(2023, 1, 12)),
        ("What happened between 5 and 8 April 2025?", days("2025-04-05", 4)),
        ("on 5 and 8 April 2025", ["2025-04-05", "2025-04-08"]),
        ("April 5-8", days("2025-04-05", 4)),
        ("from April 5 to April 20, 2023", days("2023-04-05", 16)),
        ("between 30 December and 2 January 2024", days("2023-12-30", 4)),
        ("from 2025-03-30 to 2025-04-02", days("2025-03-30", 4)),
        ("between January and March", months(2025, 1, 3)),
        ("from March to May 2024", months(2024, 3, 5)),
        ("between 2022 and 2023", months(2022, 1, 12) + months(2023, 1, 12)),
        ("What did I do from Wednesday to Friday?", days("2025-05-14", 3)),
    ],
)
def test_a_question_in_english(query, expected):
    assert asked(query) == expected


@pytest.mark.parametrize(
    "text",
    [
        "may I march 500 steps on 31 February?",
        "This may be wrong.",
        "Step 2 may fail",
        "May 3 people come?",
        "We march 5 miles",
        "Say it in 2048 tokens",
        "Keep it in 2000 words",
        "It fits in 2048",
        "What did April say to June?",
        "We swim every Friday",
        "Upgrade to 1.2.2024.5 at 10.0.0.1",
        "He sat in the sun",
        "That was a few months ago",
        "On the next day of the trip",
        "Ich wohne hier in Berlin",
        "Guten Morgen, wie geht es dir?",
        "Siempre corro por la mañana",
        "Non sono mai stato a Roma",
        "Resume el texto en 2000 palabras",
        "晚上月亮很圆",
        "Среди нас моя сестра",
        "I read The Thursday Murder Club",
    ],
)
def test_what_is_no_date(text):
    assert asked(text) == told(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My interview is on Friday.", ["2025-05-23"]),
        ("I went on Friday.", ["2025-05-16"]),
        ("On Friday I saw Tom.", ["2025-05-16"]),
        ("I'm tired because I moved house on Friday", ["2025-05-16"]),
        ("I heard that the exam is on Friday", ["2025-05-23"]),
        ("I booked a table for Friday", ["2025-05-23"]),
        ("The call is scheduled on Friday", ["2025-05-23"]),
        ("I'll fly on Tuesday", ["2025-05-27"]),
        ("Dentist on Friday", ["2025-05-16", "2025-05-23"]),
        ("See you next Friday", ["2025-05-23", "2025-05-30"]),
        ("We leave in 3 days", ["2025-05-23"]),
        ("We are hiking this weekend", ["2025-05-24", "2025-05-25"]),
        ("The wedding is on 14 February", ["2026-02-14"]),
        ("The wedding was on 14 September", ["2024-09-14"]),
        ("March 15 is the deadline", ["2025-03-15", "2026-03-15"]),
        ("We settled on June 14", ["2024-06-14", "2025-06-14"]),
        ("I signed the lease on May 3, 2021.", ["2021-05-03"]),
        ("We are going to Japan in October", ["2025-10"]),
        ("I moved here last year", []),
        ("La entrevista es pasado mañana", ["2025-05-22"]),
        ("Die Hochzeit ist am 14. Juni", ["2025-06-14"]),
        ("Thanks for the help! Ayer fui al médico con mi madre.", ["2025-05-19"]),
    ],
)
def test_stored_text(text, expected):
    assert told(text) == expected


# Yesterday, last week, three days ago, last Friday, 5 April 2025, March, and 5 to 8 April.
QUESTIONS = {
    "ar": [
        "ماذا فعلت أمس؟",
        "ماذا حدث الأسبوع الماضي؟",
        "ماذا حدث منذ ٣ أيام؟",
        "ماذا فعلت الجمعة الماضية؟",
        "ماذا حدث في 5 أبريل 2025؟",
        "ماذا اشتريت في مارس؟",
        "ماذا حدث من 5 إلى 8 أبريل؟",
    ],
    "bn": [
        "আমি গতকাল কী করেছি?",
        "গত সপ্তাহে কী হয়েছিল?",
        "৩ দিন আগে কী হয়েছিল?",
        "গত শুক্রবার কী হয়েছিল?",
        "৫ এপ্রিল ২০২৫ কী হয়েছিল?",
        "মার্চে কী কিনেছি?",
        "৫ থেকে ৮ এপ্রিল কী হয়েছিল?",
    ],
    "de": [
        "Was habe ich gestern gemacht?",
        "Was war in der letzten Woche?",
        "Was war vor drei Tagen?",
        "Was war letzten Freitag?",
        "Was war am 5. April 2025?",
        "Was habe ich im März gekauft?",
        "Was war vom 5. bis 8. April?",
    ],
    "es": [
        "¿Qué hice ayer?",
        "¿Qué pasó la semana pasada?",
        "¿Qué pasó hace tres días?",
        "¿Qué hice el pasado viernes?",
        "¿Qué pasó el 5 de abril de 2025?",
        "¿Qué compré en marzo?",
        "¿Qué pasó entre el 5 y el 8 de abril?",
    ],
    "fa": [
        "دیروز چه کار کردم؟",
        "هفته گذشته چه شد؟",
        "۳ روز پیش چه شد؟",
        "جمعه گذشته چه شد؟",
        "۵ آوریل ۲۰۲۵ چه شد؟",
        "در مارس چه خریدم؟",
        "از ۵ تا ۸ آوریل چه شد؟",
    ],
    "fr": [
        "Qu’est-ce que j’ai fait hier ?",
        "Et la semaine dernière ?",
        "Que s'est-il passé il y a trois jours ?",
        "Qu'ai-je fait vendredi dernier ?",
        "Que s'est-il passé le 5 avril 2025 ?",
        "Qu'ai-je acheté en mars ?",
        "Où étais-je du 5 au 8 avril ?",
    ],
    "he": [
        "מה עשיתי אתמול?",
        "מה קרה בשבוע שעבר?",
        "מה קרה לפני 3 ימים?",
        "מה קרה ביום שישי שעבר?",
        "מה קרה ב-5 באפריל 2025?",
        "מה קניתי במרץ?",
        "מה קרה מ-5 עד 8 באפריל?",
    ],
    "hi": [
        "बीता कल कैसा था?",
        "पिछले सप्ताह क्या हुआ?",
        "तीन दिन पहले क्या हुआ?",
        "पिछले शुक्रवार क्या हुआ?",
        "5 अप्रैल 2025 को क्या हुआ?",
        "मैंने मार्च में क्या खरीदा?",
        "5 से 8 अप्रैल तक क्या हुआ?",
    ],
    "id": [
        "Apa yang saya lakukan kemarin?",
        "Apa yang terjadi minggu lalu?",
        "Apa yang terjadi tiga hari yang lalu?",
        "Apa yang terjadi Jumat lalu?",
        "Apa yang terjadi pada 5 April 2025?",
        "Apa yang saya beli bulan Maret?",
        "Apa yang terjadi dari 5 sampai 8 April?",
    ],
    "it": [
        "Cosa ho fatto ieri?",
        "Cosa è successo la scorsa settimana?",
        "Cosa è successo tre giorni fa?",
        "Cosa ho fatto venerdì scorso?",
        "Cosa è successo il 5 aprile 2025?",
        "Cosa ho comprato a marzo?",
        "Dove ero dal 5 all'8 aprile?",
    ],
    "ja": [
        "昨日何をした？",
        "先週何があった？",
        "三日前に何をした？",
        "先週の金曜日に何をした？",
        "２０２５年４月５日に何をした？",
        "3月に何を買った？",
        "4月5日から8日まで何をした？",
    ],
    "ko": [
        "어제 뭐 했지?",
        "지난주에 뭐 했지?",
        "3일 전에 뭐 했지?",
        "지난 금요일에 뭐 했지?",
        "2025년 4월 5일에 뭐 했지?",
        "3월에 뭐 샀지?",
        "4월 5일부터 8일까지 뭐 했지?",
    ],
    "nl": [
        "Wat heb ik gisteren gedaan?",
        "Wat deed ik vorige week?",
        "Wat deed ik drie dagen geleden?",
        "Wat deed ik vorige vrijdag?",
        "Wat deed ik op 5 april 2025?",
        "Wat kocht ik in maart?",
        "Waar was ik van 5 tot 8 april?",
    ],
    "pl": [
        "Co robiłem wczoraj?",
        "Co było w zeszłym tygodniu?",
        "Co było trzy dni temu?",
        "Co było w zeszły piątek?",
        "Co było 5 kwietnia 2025?",
        "Co kupiłem w marcu?",
        "Co było od 5 do 8 kwietnia?",
    ],
    "pt": [
        "O que fiz ontem?",
        "O que houve na semana passada?",
        "O que fiz três dias atrás?",
        "O que fiz na sexta-feira passada?",
        "O que houve em 5 de abril de 2025?",
        "O que comprei em março?",
        "Onde estive de 5 a 8 de abril?",
    ],
    "ru": [
        "Что я делал вчера?",
        "Что было на прошлой неделе?",
        "Что было три дня назад?",
        "Что было в прошлую пятницу?",
        "Что было 5 апреля 2025 года?",
        "Что я купил в марте?",
        "Что было с 5 по 8 апреля?",
    ],
    "th": [
        "เมื่อวานฉันทำอะไร",
        "สัปดาห์ที่แล้วฉันทำอะไร",
        "3 วันที่แล้วฉันทำอะไร",
        "วันศุกร์ที่แล้วฉันทำอะไร",
        "วันที่ 5 เมษายน 2568 ฉันทำอะไร",
        "ฉันซื้ออะไรในเดือนมีนาคม",
        "5 ถึง 8 เมษายน ฉันทำอะไร",
    ],
    "tr": [
        "DÜN NE YAPTIM?",
        "Geçen hafta ne oldu?",
        "Üç gün önce ne oldu?",
        "Geçen cuma ne oldu?",
        "5 Nisan 2025'te ne oldu?",
        "Martta ne aldım?",
        "5-8 Nisan arasında ne oldu?",
    ],
    "uk": [
        "Що я робив учора?",
        "Що було минулого тижня?",
        "Що було три дні тому?",
        "Що було минулої п'ятниці?",
        "Що було 5 квітня 2025 року?",
        "Що я купив у березні?",
        "Що було з 5 по 8 квітня?",
    ],
    "ur": [
        "گزشتہ کل میں نے کیا کیا؟",
        "پچھلے ہفتے کیا ہوا؟",
        "3 دن پہلے کیا ہوا؟",
        "گزشتہ جمعہ کیا ہوا؟",
        "5 اپریل 2025 کو کیا ہوا؟",
        "میں نے مارچ میں کیا خریدا؟",
        "5 سے 8 اپریل تک کیا ہوا؟",
    ],
    "vi": [
        "Hôm qua tôi đã làm gì?",
        "Tuần trước tôi đã làm gì?",
        "Ba ngày trước tôi đã làm gì?",
        "Thứ Sáu tuần trước tôi đã làm gì?",
        "Tôi đã làm gì ngày 5 tháng 4 năm 2025?",
        "Tôi đã mua gì vào tháng 3?",
        "Tôi ở đâu từ 5 đến 8 tháng 4?",
    ],
    "zh": [
        "我昨天做了什么？",
        "我上个星期做了什么？",
        "我三天前做了什么？",
        "我上周五做了什么？",
        "2025年4月5日我做了什么？",
        "我三月买了什么？",
        "4月5号到8号我做了什么？",
    ],
}
MEANT = [
    ["2025-05-19"],
    days("2025-05-12", 7),
    ["2025-05-17"],
    ["2025-05-16"],
    ["2025-04-05"],
    ["2025-03"],
    days("2025-04-05", 4),
]


@pytest.mark.parametrize("language", QUESTIONS)
def test_questions_in(language):
    questions = QUESTIONS[language]
    assert {one: asked(one) for one in questions} == dict(zip(questions, MEANT, strict=True))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("कल क्या हुआ?", ["2025-05-19", "2025-05-21"]),
        ("这个月花了多少钱", ["2025-05"]),
        ("मैंने पिछले हफ्ते क्या किया?", days("2025-05-12", 7)),
        ("去年五月我去了哪里？", ["2024-05"]),
        ("四月五日下午8点我在哪里", ["2025-04-05"]),
        ("2023年我去了哪里？", months(2023, 1, 12)),
        ("¿Adónde viajé en 2023?", months(2023, 1, 12)),
        ("Was war am 03.04.2025?", ["2025-04-03"]),
        ("Was war vom 30. März bis 2. April 2024?", days("2024-03-30", 4)),
        ("Tôi sẽ đi vào tháng sáu", ["2024-06", "2025-06"]),
        ("Tôi sẽ đi vào tháng sau", ["2025-06"]),
        ("Caroline上周做了什么？", days("2025-05-12", 7)),
        ("que hice el miercoles pasado", ["2025-05-14"]),
    ],
)
def test_what_only_some_languages_say(query, expected):
    assert asked(query) == expected


def test_the_most_spoken_languages_are_there():
    assert LANGUAGES.issuperset([*QUESTIONS, "mr", "ta", "te", "sw"])
    assert all(len(set(grammar(one).words.months.values())) == 12 for one in ("mr", "no", "sr"))


PIECES = """0 5 31 99 999 1900 2025 9999 - / . to and between may March last next ago years friday
weekend in the winter de abril hace años 年 月 日 5月 到 назад лет"""


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split())), st.sampled_from(["", " "]), st.dates())
def test_any_text_on_any_day_gives_real_dates(pieces, space, day):
    text = space.join(pieces)
    for term in [*dates.told_of(text, day), *dates.asked_about(text, day)[0]]:
        date.fromisoformat(f"{term[1:]}-01"[:10])


def test_only_what_names_no_day_may_tell_of_the_days_before():
    wanted = dates.asked_about("What happened on 16 May?", TODAY)[0].keys()
    assert wanted & {*dates.said_on(TODAY), *dates.told_of("I sold the boat.", TODAY)}
    assert not wanted & {
        *dates.said_on(TODAY),
        *dates.told_of("I sell it on Friday next week.", TODAY),
    }


@pytest.mark.parametrize(
    ("state", "days"),
    [
        ("I'm on crutches for two weeks.", 14),
        ("I'm in Oslo for a month.", 31),
        ("The cast comes off in 10 days.", 10),
        ("I'm away until Friday.", 3),
        ("I'm at sea in June.", 41),
        ("I broke it two weeks ago.", None),
        ("I have a cold.", None),
    ],
)
def test_a_passing_state_says_how_long_it_goes_on(state, days):
    assert dates.days_ahead(state, TODAY) == days

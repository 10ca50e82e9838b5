import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from app.text import dates
from app.text.keywords import asked_terms, keywords
from app.text.languages import languages
from app.text.stems import SNOWBALL
from app.text.terms import MAX_TERM_CHARS, index_terms, matching_words, terms


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Running", "runs"),
        ("Zoë's", "ZOE"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("ｆｕｌｌ", "full"),
        ("getUserName()", "user name"),
        ("src/db/pool.py", "pool.py"),
        ("mail me@example.org.", "example.org"),
        ("我有一只猫", "猫"),
        ("用Python写", "python"),
        ("I work in IT", "IT"),
    ],
)
def test_a_query_shares_all_its_terms_with(stored, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(stored))


@given(st.text("aB3 -_./:@+#'\\"))
def test_a_letter_beyond_ascii_changes_no_other_word(text):
    assert terms(f"{text} é") == [*terms(text), "e"]


def test_symbols_tell_languages_apart():
    assert len({frozenset(terms(name)) for name in ("C", "C++", "C#")}) == 3


@given(st.text() | st.text("aB_/.ǆ", min_size=70))
def test_terms_are_short_and_never_look_like_dates(text):
    found = index_terms(text)
    assert " ".join(found).split() == found
    assert all(0 < len(t) <= MAX_TERM_CHARS and not t.startswith(dates.MARK) for t in found)


@given(st.text() | st.text("aé İıß собак بالس הב猫の"))
def test_a_word_as_typed_matches_itself_in_any_company(text):
    assert set(terms(text)) <= set(keywords(text))
    assert set(terms(text)) <= set(index_terms(f"Das ist mein Hund. {text} . The end"))


@pytest.mark.parametrize(
    ("stored", "word", "asked"),
    [
        ("نسيت المفتاح بالسيارة", "بالسيارة", "سيارة"),
        ("اشتريت القلم والكتاب", "والكتاب", "أين كتابي؟"),
        ("بعت سيارتي أمس", "سيارتي", "السيارة"),
        ("Купих нови обувки за зимата", "обувки", "обувка"),
        ("আমার বাড়িতে দুটি বিড়াল আছে", "বাড়িতে", "বাড়ি"),
        ("Tinc dues germanes a Girona", "germanes", "germana"),
        ("Mám doma dvě kočky", "kočky", "Jak se jmenuje moje kočka?"),
        ("Jeg har købt to cykler", "cykler", "cyklen"),
        ("Wir haben zwei Häuser gekauft", "Häuser", "Haus"),
        ("Zwei Hunde gekauft", "Hunde", "Was ist mit den Hunden?"),
        ("Αγόρασα έναν σκύλο", "σκύλο", "ΣΚΥΛΟΣ"),
        ("Los domingos corremos juntos", "corremos", "¿Cuándo suelo correr?"),
        ("Mul on kaks koera", "koera", "koerad"),
        ("من کتابهای زیادی دارم", "کتابهای", "كتاب"),
        ("Ostin eilen uuden auton", "auton", "autolla"),
        ("J'adore les chevaux", "chevaux", "cheval"),
        ("J'ai vu un ours dans la forêt", "ours", "Où était cet ours ?"),
        ("Je bois du thé le matin", "thé", "thé"),
        ("שכחתי את המפתח במכונית", "במכונית", "איפה המכונית?"),
        ("קניתי אוכל לכלבים", "לכלבים", "כלב"),
        ("मेरे पास दो कुत्ते हैं", "कुत्ते", "कुत्ता"),
        ("Vettem egy kutyát", "kutyát", "kutya"),
        ("Ես լավ ընկերներ ունեմ", "ընկերներ", "ընկերներին"),
        ("Saya membeli buku baru", "membeli", "Apa yang dibeli?"),
        ("Ho due gatti neri", "gatti", "gatto"),
        ("Aš nusipirkau naują knygą", "knygą", "knygos"),
        ("Ik heb twee honden", "honden", "hond"),
        ("Jeg kjøpte en ny bil til barna", "bil", "bilen"),
        ("Mam dwa koty", "koty", "Co z moim kotem?"),
        ("Comprei três livros novos", "livros", "livro"),
        ("Am două pisici", "pisici", "pisica"),
        ("Мы завели собаку в прошлом году.", "собаку", "Как дела у собаки?"),
        ("Please remember that я купил машину", "машину", "машина"),
        ("Kupio sam novu knjigu", "knjigu", "knjige"),
        ("Jag har två hundar", "hundar", "hunden"),
        ("என்னிடம் இரண்டு நாய்கள் உள்ளன", "நாய்கள்", "நாய்"),
        ("Yeni bir araba aldım", "araba", "Arabam nerede?"),
        ("Evdeki ışıkları kapattım", "ışıkları", "IŞIK"),
        ("İSTANBUL'da yaşıyorum", "İSTANBUL", "istanbul"),
        ("Я маю сіру кішку", "кішку", "кішка"),
        ("Mẹ tôi thích ăn phở", "Mẹ", "mẹ"),
        ("That is what you asked for. Meine Katzen sind krank.", "Katzen", "Katze"),
    ],
)
def test_one_form_of_a_word_finds_another(stored, word, asked):
    wanted = asked_terms(asked)
    assert wanted.intersection(index_terms(stored))
    assert word in matching_words(stored, wanted)


@pytest.mark.parametrize(
    ("query", "common", "telling"),
    [
        ("Wo ist der Schlüssel?", "der", "schlussel"),
        ("Как дела у собаки?", "как", "собаки"),
        ("¿Dónde está el coche?", "el", "coch"),
        ("我的猫叫什么？", "什么", "猫"),
    ],
)
def test_a_stopword_counts_for_little(query, common, telling):
    found = keywords(query)
    assert 0 < found[common].weight < found[telling].weight / 2


@pytest.mark.parametrize(
    "text",
    [
        "Where did the war end? Thanks, Mel!",
        "My son will die laughing at that",
        "It's a hat 🎩 — ok",
    ],
)
def test_english_has_its_terms_and_no_more(text):
    assert index_terms(text) == terms(text)
    assert keywords(text) == dict.fromkeys(terms(text), (1, ()))


def test_every_stemmer_of_snowball_is_used():
    assert len(SNOWBALL) == len({*Stemmer.algorithms()} - {"english", "porter", "dutch_porter"})
    assert all(Stemmer.Stemmer(language) for language in SNOWBALL)


def test_one_script_does_not_hide_another():
    assert {"en", "ru", "zh"} <= set(languages("The words that you want are собака and 狗."))

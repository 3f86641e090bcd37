from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight_core.text.periods import split_periods

WEDNESDAY = datetime(2024, 3, 13, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("what broke last week?", "2024-03-04", "2024-03-11"),
        ("上周做了什么", "2024-03-04", "2024-03-11"),
        ("上周五", "2024-03-08", "2024-03-09"),
        ("in May 2023", "2023-05-01", "2023-06-01"),
        ("2023年5月", "2023-05-01", "2023-06-01"),
        ("去年十二月", "2023-12-01", "2024-01-01"),
        ("in June", "2023-06-01", "2023-07-01"),
        ("on 7th of July, 2023", "2023-07-07", "2023-07-08"),
        ("Feb. 29", "2024-02-29", "2024-03-01"),
        ("2023-10-03", "2023-10-03", "2023-10-04"),
        ("yesterday", "2024-03-12", "2024-03-13"),
        ("2月3日前提交", "2024-02-03", "2024-02-04"),
        ("前天", "2024-03-11", "2024-03-12"),
        ("two months ago", "2024-01-01", "2024-02-01"),
        ("三天前", "2024-03-10", "2024-03-11"),
        ("in the last 3 days", "2024-03-10", "2024-03-14"),
        ("last Friday", "2024-03-08", "2024-03-09"),
        ("last weekend", "2024-03-09", "2024-03-11"),
        ("last summer", "2023-06-01", "2023-09-01"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
        ("during 2022", "2022-01-01", "2023-01-01"),
    ],
)
def test_periods_are_read(text, start, end):
    assert [(str(a.date()), str(b.date())) for a, b in split_periods(text, WEDNESDAY)[0]] == [(start, end)]


@pytest.mark.parametrize("text", ["you may go", "order 2023", "31 February 2023", "march on", "a month's rent"])
def test_other_text_names_no_period(text):
    assert split_periods(text, WEDNESDAY)[0] == []


@pytest.mark.parametrize(
    ("english", "others"),
    [
        (
            "yesterday",
            "gestern|Was habe ich gestern Morgen gegessen?|Gestern Abend Pizza|ayer|¿Qué cené ayer?"
            "|que hice ayer por la mañana|hier|Et hier ?|Qu'ai-je mangé hier soir ?|Cosa ho mangiato ieri?"
            "|O que eu comi ontem?|Wat at ik gisteren?|Vad åt jag igår?|Co jadłem wczoraj?|Dün ne yedim?"
            "|Apa yang saya makan kemarin?|Что я ел вчера?|昨日は何を食べましたか|어제 뭐 먹었지?|昨天吃了什么",
        ),
        ("the day before yesterday", "vorgestern|anteayer|avant-hier, j'ai couru|позавчера|一昨日|그저께|前天"),
        ("today", "Was war heute Morgen?|¿Qué hice esta mañana?|aujourd'hui|сегодня|今日|오늘"),
        ("tomorrow", "Was habe ich morgen vor?|¿Qué tengo mañana por la mañana?|demain|明日"),
        (
            "three days ago",
            "vor drei Tagen|hace 3 días|il y a trois jours|tre giorni fa|há três dias|drie dagen geleden"
            "|три дня назад|3日前|3일 전|大前天",
        ),
        ("last week", "letzte Woche|la semana pasada|la semaine dernière|vorige week wat|先週|上週|지난주에"),
        ("last weekend", "am letzten Wochenende|el fin de semana pasado|le week-end dernier|先週末"),
        ("last Friday", "Wo war ich letzten Freitag?|el viernes pasado|Où étais-je vendredi dernier ?"),
        ("last year", "letztes Jahr|el año pasado|l'année dernière|в прошлом году"),
        ("4 May 2023", "Was war am 4. Mai 2023?|el 4 de mayo de 2023|le 4 mai 2023"),
        ("in March", "Wo war ich im März?|¿Qué pasó en marzo?|Où étais-je en mars ?"),
    ],
)
def test_other_languages_name_the_same_periods(english, others):
    [expected] = split_periods(english, WEDNESDAY)[0]
    assert [text for text in others.split("|") if split_periods(text, WEDNESDAY)[0] != [expected]] == []


@pytest.mark.parametrize(
    "text",
    [
        *("Was ist hier los?", "Ich wohne hier", "klick hier", "Ik woon hier", "Schön hier", "Grüße, hier klicken"),
        *("Guten Morgen, wie geht es dir?", "Tomo café por la mañana", "Vivo aquí desde hace dos años"),
        *("Trains to Ayer", "Sam Ayer phone number", "Who is Chris Hoy?", "see man hier", "a hier layout"),
        *("Play the song Gestern for me", "Send a Mars bar", "Email Morgen about the café", "Is Ayer in LA?"),
        *("Chris Hoy résumé", "Mai Tai in Mayo"),
    ],
)
def test_words_that_only_look_like_days_are_not_read(text):
    assert split_periods(text, WEDNESDAY)[0] == []


WORDS = "last|this|next|past|in|of|week|years|month|ago|999|0|31|may|sept|2023|-|winter|上|个|月|年|天|前|十二|去"
WORDS += "|vor|tagen|hace|un|mes|de|mayo|日|назад|два|дня|٣|주|전"


@given(st.lists(st.sampled_from([*WORDS.split("|"), " ", " ", " "])), st.datetimes(timezones=st.just(UTC)))
def test_any_period_starts_before_it_ends(words, now):
    assert all(start < end for start, end in split_periods("".join(words), now)[0])

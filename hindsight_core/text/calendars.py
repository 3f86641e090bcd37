"""How other languages than English and Chinese name days, and ask what happened on them. The words are patterns."""

from typing import NamedTuple

PHRASES = (
    *("the day before yesterday", "yesterday", "today", "tomorrow"),
    *("last weekend", "last week", "this week", "next week", "last month", "this month", "last year", "this year"),
)


class Calendar(NamedTuple):
    cues: str
    """Plain words, of which any period has one. One that is also a name or another language's word ends in "?"."""
    phrases: str
    """What stands for each of `PHRASES`, separated by semicolons."""
    recounting: str
    """The words of "What did we talk about?", but for the language's small words."""
    ago: str = ""
    units: str = ""
    """Day, week, month and year."""
    counts: str = ""
    """From one to ten."""
    last_weekday: str = ""
    weekdays: str = ""
    months: str = ""


_SHIFTED = "(?:letzte|vergangene|vorige)[nmrs]?"

LATIN = {
    "German": Calendar(
        "gestern vorgestern heute morgen? woche wochen wochenende monat monaten jahr jahren tag? tagen",
        f"""vorgestern; gestern(?: (?:abend|morgen|früh|mittag|nachmittag|nacht))?|letzte nacht;
        heute(?: (?:abend|morgen|früh|mittag|nachmittag|nacht))?; (?<!guten )(?<!am )(?<!jeden )(?<!der )morgen;
        {_SHIFTED} wochenende; {_SHIFTED} woche; dieser? woche; (?:nächste|kommende)r? woche; {_SHIFTED} monat;
        diese[nm] monat; {_SHIFTED} jahr; diese[sm] jahr""",
        "gemacht|getan|passiert|geschah|los|gesagt|erzählt|gefragt|(?:ge|be)sprochen|geredet|gearbeitet|erledigt|woran",
        "vor {count} {unit}",
        "tag(?:en)? wochen? monat(?:en)? jahr(?:en)?",
        "eine[mr] zwei drei vier fünf sechs sieben acht neun zehn",
        f"{_SHIFTED} {{weekday}}",
        "montag dienstag mittwoch donnerstag freitag samstag sonntag",
        "januar februar märz april mai juni juli august september oktober november dezember",
    ),
    "Spanish": Calendar(
        "ayer? anteayer antier anoche hoy? mañana? semana semanas mes? meses año años día días dia? dias?",
        """anteayer|antier|antes de ayer; (?:ayer|anoche)(?: (?:por|en) la (?:mañana|tarde|noche))?;
        hoy(?! en d[ií]a)|esta (?:mañana|tarde|noche); (?<!la )(?<!cada )(?<!una )(?<!pasado )mañana;
        fin de semana pasado|pasado fin de semana; semana pasada; esta semana; próxima semana|semana que viene;
        mes pasado; este mes; año pasado; este año""",
        "pas[oó]|ocurri[oó]|hiciste|hecho|habl(?:amos|[eé])|dij(?:e|iste|imos)|cont[eé]|pregunt[eé]|trabaj(?:amos|é)",
        "(?<!desde )hace {count} {unit}",
        "d[ií]as? semanas? mes(?:es)? años?",
        "una? dos tres cuatro cinco seis siete ocho nueve diez",
        "{weekday} pasado|pasado {weekday}",
        "lunes martes miércoles jueves viernes sábado domingo",
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    ),
    "French": Calendar(
        "hier? aujourd demain matin? soir? semaine semaines week? mois année an? ans? jour? jours",
        """avant-hier; hier(?: (?:soir|matin|après-midi))?; aujourd['’]hui|ce (?:matin|soir); (?<!après-)demain;
        week-end dernier; semaine (?:dernière|passée); cette semaine; semaine prochaine; mois dernier; ce mois-ci;
        année dernière|an dernier; cette année""",
        "passé|parlé|discuté|dit|demandé|travaillé|arrivé",
        "il y a {count} {unit}",
        "jours? semaines? mois ans?",
        "une? deux trois quatre cinq six sept huit neuf dix",
        "{weekday} dernier",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    ),
    "Italian": Calendar(
        "ieri oggi? domani stasera stamattina settimana settimane mese mesi anno? anni? giorno? giorni",
        """altro ?ieri|ieri l['’]altro; ieri(?: (?:sera|mattina|pomeriggio))?; oggi|stasera|stamattina; domani;
        fine settimana scorso|scorso fine settimana; settimana scorsa|scorsa settimana; questa settimana;
        settimana prossima|prossima settimana; mese scorso|scorso mese; questo mese; anno scorso|scorso anno;
        quest['’]anno""",
        "successo|parlato|discusso|detto|chiesto|lavorato",
        "{count} {unit} fa",
        "giorn[oi] settiman[ae] mes[ei] ann[oi]",
        "una? due tre quattro cinque sei sette otto nove dieci",
        "{weekday} scors[oa]",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    ),
    "Portuguese": Calendar(
        "ontem anteontem hoje amanhã semana semanas mês meses ano? anos? dia? dias?",
        """anteontem; ontem(?: à (?:noite|tarde))?; hoje(?! em dia); (?<!depois de )amanhã; fim de semana passado;
        semana passada; n?esta semana; próxima semana|semana que vem; mês passado; n?este mês; ano passado;
        n?este ano""",
        "aconteceu|falamos|falámos|falei|conversamos|disse|perguntei|trabalhei",
        "há {count} {unit}|{count} {unit} atrás",
        "dias? semanas? (?:mês|meses) anos?",
        "uma? (?:dois|duas) três quatro cinco seis sete oito nove dez",
        "{weekday}(?:-feira)? passad[oa]",
        "segunda terça quarta quinta sexta sábado domingo",
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    ),
    "Dutch": Calendar(
        "gisteren eergisteren gisteravond vandaag vanavond vanochtend morgen? week? weekend? maand jaar geleden",
        """eergisteren; gisteren|gisteravond; vandaag|vanavond|vanochtend; (?<!goede )(?<!de )morgen;
        (?:vorig|afgelopen) weekend; (?:vorige|afgelopen) week; deze week; volgende week; vorige maand; deze maand;
        vorig jaar; dit jaar""",
        "gedaan|deed|gebeurd|gebeurde|besproken|gepraat|gezegd|gevraagd|gewerkt",
        "{count} {unit} geleden",
        "dag(?:en)? (?:week|weken) maand(?:en)? jaar",
        "een twee drie vier vijf zes zeven acht negen tien",
        "(?:vorige|afgelopen) {weekday}",
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
        "januari februari maart april mei juni juli augustus september oktober november december",
    ),
    "Swedish, Danish or Norwegian": Calendar(
        "igår går förrgår forgårs idag dag? imorgon morgon morgen? veckan uge uke",
        "i (?:förrgår|forgårs); i ?går; i ?dag; i ?morg[oe]n;; förra veckan|sidste uge|forrige uke",
        "hände|skete|skjedde|pratade|talte|snakket",
    ),
    "Polish": Calendar(
        "wczoraj przedwczoraj dzisiaj dziś jutro tygodniu miesiącu",
        "przedwczoraj; wczoraj; dzisiaj|dziś; jutro;; zeszłym tygodniu; tym tygodniu;; zeszłym miesiącu",
        r"z?robi\w+|stało|wydarzyło|rozmawiali\w+|czym",
    ),
    "Turkish": Calendar(
        "dün bugün yarın hafta? geçen",
        "evvelsi gün; dün(?: (?:akşam|gece))?; bugün; yarın; geçen hafta sonu; geçen hafta; bu hafta;; geçen ay",
        "yapt[ıi][mk]|oldu|konuştuk|neler",
    ),
    "Indonesian": Calendar(
        "kemarin hari? besok minggu bulan? tahun",
        "kemarin lusa; kemarin; hari ini; besok;; minggu lalu; minggu ini; minggu depan; bulan lalu",
        "lakukan|terjadi|bicarakan|bahas",
    ),
}
"""By the names that `foreign_language` gives."""

# No English word can be mistaken for these, and most are written with no space around them. Their cues are patterns.
OTHER_SCRIPTS = (
    Calendar(
        "[а-я]",
        r"""\bпозавчера\b; \bвчера\b(?: (?:вечером|утром|днём))?; \bсегодня\b; \bзавтра\b; прошлы[ех] выходны[ех];
        прошлой неделе; этой неделе; следующей неделе; прошлом месяце; этом месяце; прошлом году; этом году""",
        r"\b(?:что|я|мы|ты|о|в|на|ч[её]м|было|произошло|случилось|с?делал[аи]?|обсуждали|говорил[аи]?)\b",
        r"{count} {unit} назад",
        "(?:день|дня|дней) недел[юиь] месяц(?:а|ев)? (?:года?|лет)",
        "од(?:ин|ну) дв[ае] три четыре пять шесть семь восемь девять десять",
    ),
    Calendar(
        "[日夜朝週先昨]|きのう|おととい",
        """一昨日|おととい; 昨日|昨夜|きのう; 今日|今夜|今朝; 明日; 先週末|上個?週末; 先週|上個?週; 今週|這個?週|本週;
        来週|下個?週; 先月; 今月; 昨年""",
        "何を?|話しました|話した|しました|ありました|した|私|[はかにが]|什麼",
        "{count}{unit}前",
        "日 (?:週間|週) [かヶカ]月 年間",
    ),
    Calendar(
        "[가-힣]",
        """그저께|그제; 어제|어젯밤; 오늘(?!날); 내일; 지난 ?주말; 지난 ?주; 이번 ?주; 다음 ?주; 지난 ?달; 이번 ?달;
        작년; 올해""",
        r"\b(?:에|는|뭐|뭘|무엇을|무슨|내가|나|우리가?|얘기|이야기|일이?|했\w*|있었\w*)\b",
        "{count} ?{unit} 전",
        "일 주일? (?:달|개월) 년",
    ),
)

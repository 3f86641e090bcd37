"""Words that show a message's structure: whose words these are, where a request begins, what leans on a neighbour.

With few exceptions, the classifier says whether a sentence lasts. They are matched against lower-case text.
"""

import re


def _any(spaced: str, unspaced: str = "") -> str:
    """A pattern for whole words, or for Han and kana anywhere. White space separates them, and `_` is a space."""
    words = "|".join(spaced.split()).replace("_", " ").replace("'", "['’]?")
    return "(?:" + "|".join([rf"\b(?:{words})\b", *unspaced.split()]) + ")"


# Whose words these are

SPEAKS = re.compile(
    _any(
        "i i'm my me we always never from_now user ich mein\\w* yo soy mi je j' eu sou sono я меня",
        "我 以后 用户 私 僕",
    )
)
_WORK_ON_TEXT = _any(
    r"""translat\w+ proof-?read summari[sz]e rewrite rephrase reword paraphrase edit correct polish shorten improve
    critique review analy[sz]e classify fix check grade continue tidy clean_up reply_to respond_to read tl;?dr
    tradu\w+ r[eé]sum[aeiz]\w* corri[gj]\w+ corregg\w+ revis[ae]\w* reescr\w+ relis(?:ez)? reformul\w+ riassum\w+
    riscriv\w+ übersetz\w+ korrigier\w* fass\w* überarbeit\w+ перевед\w+ перевес\w+ исправ\w+ провер\w+ перепи\w+
    сократ\w+ перескаж\w+""",
    """翻[译譯] [译譯]成 [润潤]色 校[对對] [总總][结結] 概括 改[写寫] [续續][写寫] 修改 改一?[下改] 翻訳 訳して 英訳
    要約 添削 校正""",
)
_KIND_OF_TEXT = _any(
    r"""text e-?mails? messages? letter reviews? post article essay paragraph passage sentences? draft bio transcript
    story poem lyrics speech script monologue dialogue excerpt quote tweet comment document caption ticket chapter diary
    texto correo mensaje mensagem carta reseña frase párrafo texte lettre phrase avis courriel nachricht brief satz
    absatz mail testo messaggio lettera recensione текст\w* письм\w+ сообщени\w+ отзыв\w*""",
    """[这這下][段句篇封] [邮郵]件 文章 原文 文案 作文 [评評][论論价價] 留言 短信 消息 台[词詞] 歌[词詞] 聊天[记記]
    日[记記] [独獨]白 句子 メール 文を レビュー セリフ 手紙""",
)
_REPORTS = _any(
    r"""said says wrote writes reads texted posted replied told_me sent(?:_me)? goes starts begins opens
    forwarded pasted? copied (?:got|received|found|saw)_this for_example e\.g in_(?:english|french|spanish|german)
    dijo dice escribió empieza dit écrit commence sagte? schrieb schreibt geschrieben beginnt disse diz escreveu
    scritto scrive сказал\w? написал\w? пишет говорит""",
    "[说說]道?$ [写寫][道着著] [发發][来來的] [转轉][发發] [开開][头頭] 如下 例如 比如 言った 届いた",
)
_EXERCISE = _any(
    r"""puzzle riddle (?:word|maths?|logic)_problem brain_?teaser exercise quiz homework worksheet scenario scene joke
    hypothetical case_study examples? samples? prompt slogan tagline headline lines? statements label rate sentiment
    grammar acertijo ejercicio juguemos énigme devinette exercice on_joue jouons rätsel \w*aufgabe spielen enigma
    exercício indovinello esercizio giochiamo задач\w+ загадк\w+ сыграем""",
    """[应應]用[题題] [数數][学學][题題] [逻邏][辑輯][题題] [题題]目 [谜謎][语語] 例句 造句 病句 [场場]景 [剧劇]本
    笑[话話] 案例 なぞなぞ 例文""",
)
# Before a colon, any of these makes what follows someone else's.
INTRODUCES = re.compile(f"{_WORK_ON_TEXT}|{_KIND_OF_TEXT}|{_REPORTS}|{_EXERCISE}")
_WHAT_FOLLOWS = _any(
    "the_following below lo_siguiente folgende[nrs]? ci-dessous suivante? a_seguir abaixo seguente следующ\\w+ ниже",
    "以下 下面 下列 次の 下記",
)
_THIS = _any("this these that esto ceci ça das isto isso questo это")
_INTO = _any("to into in for al en auf ins para на")
# With no colon, it takes both the work and what it is to be done on.
HANDS_OVER = re.compile(
    rf"{_WORK_ON_TEXT}(?:.{{0,30}}?(?:{_WHAT_FOLLOWS}|{_KIND_OF_TEXT}|above)| {_THIS}(?: {_INTO}|\W*$| please))"
    rf"|(?:{_WHAT_FOLLOWS}|[这這][段句篇封]|この文).{{0,20}}?{_WORK_ON_TEXT}"
    rf"|(?:here['’]?s|here is|below is|this is|(?:got|received|found) this|what) .{{0,30}}?"
    rf"(?:{_KIND_OF_TEXT}|wrote|sent|opening|intro)"
    r"|what does this mean|(?:texted|sent|wrote|forwarded) (?:me )?this\W*$|看[看下].{0,3}[这這][段句篇封]"
    r"|[这這][段句][话話]?是?(?:什[么麼]|啥)意思"
)
POINTS = re.compile(rf"{_WHAT_FOLLOWS}|{_THIS}|\bhere\b|[这這]|この")
ABOUT_THE_ABOVE = re.compile(
    rf"{_any('above', '以上 上面 上述 上記')}|{_THIS}\W*$|{_THIS} {_KIND_OF_TEXT}|[这這][段篇封]"
)
ASKS_FOR_WORDING = re.compile(
    r"^(?:(?!i |we )\w+ ){0,3}?(?:translate|how (?:do|would|can) (?:you|i) (?:say|write|spell))\b(?!.{0,40}[,:\"])"
    r"|c[oó]mo se di|comment dit-on|wie sagt man|come si dice|как сказать|[语語文]怎[么麼][说說]"
)
ROLE_PLAY = re.compile(
    _any(
        r"""role-?_?play\w* (?<!t_)(?<!i_)pretend in_character let's_play
        (?:you|i)(?:'ll|_will)?_play_(?:the_role|the_part) play_the_(?:role|part) (?:you|u)_(?:play|be)_(?:an?|the|my)
        i'll_(?:be|play)_(?:an?|the|your)_\w+_(?:and|you)
        ^(?:now_|just_|ok,?_)?(?:imagine(?=_(?:that|i|i'm|you|you're|we|we're)\b)|suppose|let's_(?:say|imagine|assume)|say_i)
        ^hypothetically (?:speak|write|answer|talk)_as_(?:if|though) in_the_voice_of my_character thought_experiment
        tabletop_exercise (?:play|wants?)_a_game(?=\W*$) ^(?:new_|a_)?(?:scenario|riddle|hypothetical)(?=\W*$)
        in_(?:this|the|our)_(?:scene|story|game|scenario|campaign),?_(?:i'm|i_am|i_play|you're|you_are)
        fin(?:ge|gi|ja|giamo|jamos) juego_de_rol imagina_que supongamos jeu_de_rôles? fais_semblant imagine_que
        supposons rollenspiel stell_dir_vor tu_so angenommen faz_de_conta gioco_di_ruolo fai_finta immagina_(?:che|di)
        представь\w* ролев\w+ притворись допустим""",
        r"""[剧劇]本[杀殺] 跑[团團] 模[拟擬]面[试試]
        扮演 假[装裝] ^假[设設] [设設]定[:：是] 我演 你演 ロールプレイ なりきっ ごっこ という設定 ふりをして
        ^\*\w[^*]{3,80}\w\*""",
    )
)
PERSONA = re.compile(
    _any(
        r"""^(?:now_)?you(?:_are|'re)_(?:now_\w+|(?:an?|the|my)_\w+) act(?:ing)?_(?:as|like) actúa_como ^eres_una?
        ^du_bist_(?:jetzt|eine?) ^tu_es_une? aja_como ^você_é_uma? ^sei_una?""",
        "^(?:[现現]在)?你(?:[现現]在)?是一?[个個名位] ^あなたは.{1,20}です",
    )
)
# Whoever asks for one of these still speaks as themselves, as does one who pays a compliment.
ADVISER = re.compile(
    _any(
        r"""expert assistant coach tutor teacher trainer advis[eo]r consultant mentor planner agent guide editor
        \w+(?:olog|ion|ap|ial)ist dietitian doctor chef engineer developer lawyer accountant star lifesaver genius
        legend best help""",
        "[师師] [专專]家 助手 助理 [顾顧][问問] 教[练練] [医醫]生",
    )
)
OWN_ROLE = re.compile(_any("i i'm i'll role-?_?play\\w*", "我是 我演 我扮演"))
OWN_VOICE_AGAIN = re.compile(
    _any(
        r"""out_of_character ooc in_real_life irl
        ^(?:oh,?_)?(?:and_)?(?:by_the_way|btw|unrelated|separately|for_context) ^on_(?:an_unrelated|a_separate)_note
        ^(?:also,?_)?from_now_on ^por_cierto ^übrigens ^au_fait ^a_propósito ^кстати""",
        "^[顺順]便 ^[对對]了 ^[题題]外[话話] [现現][实實]中 ^ちなみに",
    )
)
LETTER = re.compile(
    r"(?:subject|from|betreff|asunto|objet|主题|发件人|件名)[:：]|to whom it may|尊敬的|拝啓"
    r"|(?:dear|estimad[oa]s?|sehr geehrter?|liebe[r]?|ch[eè]re?|prezad[oa]|gentile|уважаем\w+) [\w. /]{2,30}(?:[,:!]|$)"
    r"|(?:hi|hello|hey) (?!there|again|assistant)[\w.]{2,20},$"
)
SPEAKER = re.compile(_any("user assistant customer agent me interviewer speaker_\\d [abq]", "客服 客户 我 甲 乙"))
OWN_LABEL = re.compile(_any("note also ps fyi btw update rule important reminder"))
# Shows that an instruction outlasts the message, or that the words after a colon are the writer's own.
STANDING = re.compile(
    _any(
        r"""standing_(?:instruction|order)
        always never whenever (?:every|each)_(?!line|sentence|one|of|item|word|review)\w+ any_?more again
        from_(?:now|here|today) going_forward in_(?:the_)?future henceforth by_default rules? remember when_(?:i|you|we)
        about_(?:me|myself) call_me stop prefer\w* go_back siempre nunca a_partir_de de_ahora recuerda immer
        nie(?:mals)? ab_(?:jetzt|sofort) merk toujours jamais désormais dorénavant sempre de_agora mai d'ora всегда
        никогда впредь отныне запомни""",
        """以[后後] 今[后後] 往[后後] 每次 一律 永[远遠] [记記]住 默[认認] [别別]再 不要再 [从從][现現]在 叫我 これから
        今後 いつも 常に 必ず""",
    )
)

# Requests

_LINK = r"(?:(?:so|and|but|also|now|then|just|anyway|y|pero|und|also|et|alors|e|então|quindi|а|и|так) )*"
_ASKS_YOU = _any(
    r"""(?:can|could|would|will)_(?:you|u) (?:what|where|which|how|when)_(?:should|can|could|do|would)_(?:i|we|you)
    any_(?:tips|ideas|suggestions|advice|recommendations)"""
)
CLAUSE_BREAK = re.compile(
    r"[,;:](?:\s+|(?![\x00-\x7f]))|[，；：]\s*|、"
    r"|(?<=[\u4e00-\u9fff]) +(?=[\u4e00-\u9fff])|\s[-–—]{1,2}\s|—+|\.\.\.\s*|\s(?=¿)"
    rf"| (?=(?:so|and|but) (?:please|what|how|{_ASKS_YOU}))"
    rf"|(?<!\bso)(?<!\band)(?<!\bbut)(?<!\bhow)(?<!\bwhat) (?={_ASKS_YOU})"
    r"| (?=(?:because|since|given that|considering|seeing as|bearing in mind) (?:that )?(?:i|my|we)\b)"
)
REQUEST = re.compile(
    _LINK
    + f"(?:¿|{_ASKS_YOU}|"
    + _any(
        r"""please pls what's whats how's where's
        (?:what|how|where|when|why|who)_(?:is|are|was|do|does|much|many|about|time) how_(?:far|long|often)
        (?:should|can|could|do)_i is_(?:it|there) are_there do_you help tell give show find book order suggest recommend
        name_(?:an?|some|the) describe compare draw calculate convert generate solve define tidy
        write draft send make plan list explain check get look search add remind put set create pick let's
        i_(?:need|want)_(?:an?|some|help|you_to) i'd_like_(?:an?|some|you_to) i'm_looking_for i_was_wondering por_favor
        puedes podrías dime dame busca\w* recomi[eé]nda\w* ayúdame reserva bitte kannst_du suche such_(?:mir|ein\w*)
        empfiehl gib zeig schreib buch peux-tu pouvez-vous tu_peux trouve donne propose réserve aide-moi pode(?:ria)?
        me_(?:ajud\w+|indi\w+|d[êá]|diga|diz) sugira puoi potresti dimmi trova\w* consiglia\w* prenota подскажи\w*
        посоветуй\w* найди\w* помоги\w* напиши\w* закажи\w*"""
    )
    + r")|.{0,8}?(?:[帮幫]我|[帮幫]忙|[请請](?!假)|麻[烦煩]你|[给給]我|推[荐薦]|告[诉訴]我"
    r"|查一?下|能不能|可不可以|有[没沒]有)"
    r"|.*(?:[吗嗎啥]|什[么麼]|多少|(?<!不)怎[么麼].{1,2}|ください|教えて|[でま]すか)\W{0,4}$"
)
# In a sentence that ends with a question mark, these are enough.
QUESTION = re.compile(
    _LINK
    + _any(
        r"""what where when why who which how is are do does did can could should would will any qu[eé] cu[aá]l\w*
        c[oó]mo dónde was wie wo welche\w* wann hast gibt quel\w* qu' comment où est-ce o_que qua(?:l|le|li|is) onde che
        cosa come dove что как\w* где куда сколько"""
    )
    + "|.*(?:什[么麼]|怎[么麼样樣]|哪|多少|如何|啥)"
)
_ONESELF = _any(
    "i i'm i've my we we're our soy tengo mi ich meine? je j'ai mon ma eu sou tenho meu minha sono ho mi[oa] я у_меня "
    "мо[йя]"
)
ABOUT_ONESELF = re.compile(
    r"(?:(?:and|but|as|because|since|given|considering|seeing as|bearing in mind|(?:keep|bear) in mind|remember|note"
    r"|that|oh|btw|fyi|porque|que|weil|car|perché|потому что) )*+"
    rf"(?={_ONESELF})"
    r"|(?:因[为為]|不[过過]|但是?|另外)?(?=我|本人|私|僕)"
)
# Where a statement may begin or end inside a sentence that as a whole says nothing lasting.
SEAM = re.compile(
    rf"{CLAUSE_BREAK.pattern}| (?=(?:and|but|so) (?:i|my|we|our|since|as|need|want|have been)\b)"
    r"|(?<=\bsay) (?=(?:i|my|we|our)\b)"
)
# What follows one of these is supposed or reported, so it cannot be lifted out of its sentence.
UNASSERTED = re.compile(
    _any(
        r"""if unless whether wish suppos\w+ imagin\w+ dream\w* said says thinks? thought assum\w+ claim\w* told wrote
        si se wenn falls sagte? dijo dice dit disse если сказал\w?""",
        "如果 假如 要是 [梦夢] [说說] 以[为為] もし",
    )
)
SUPPOSED = re.compile(_any("if_i_(?:were|was|had) suppos\\w+ imagin\\w+", "假[设設如]"))
# A question, though it may be typed with no question mark.
PLAIN_QUESTION = re.compile(r"(?:what|how|where|when|why|who) (?:is|are|was|do|does|did|much|many)\b")
# A condition is no statement without what follows from it.
CONDITION = re.compile(_any("if unless when whenever si wenn falls если", "如果 假如 要是 もし"))
PREAMBLE = re.compile(_any("in on at for with by since speaking talking about regarding"))
_NO_SUBJECT = _any("used_to been never always can't don't got had not love hate")
_PERSONAL = _any("i im ive me my mine myself we us our user here mum mom dad these_days for_good from_now_on any_?more")
NO_ONE = re.compile(rf"(?!.*(?:{_PERSONAL}|{_ONESELF}|我))", re.DOTALL)
# English, with nobody in it whom a statement could be about. Other languages may leave the subject out.
IMPERSONAL = re.compile(
    rf"(?!{_NO_SUBJECT}|.*{_PERSONAL})"
    rf".*{_any('the of is are was that this it you and to with for')}",
    re.DOTALL,
)

# Small talk, in English

_WARMTH = _any(
    r"""wow awesome amazing cool glad congrat\w+ yeah yep yup haha\w* incredible wonderful inspir\w+ proud grateful
    appreciate totally definitely thanks exciting excited sounds_\w+ (?:that|it)'s_(?:so|great|really)"""
)
WARMTH = re.compile(rf"(?<!\bhi)(?<!\bhey)(?<!\bhello)(?<!\bthanks)!++(?!=)|{_WARMTH}")
AGE = re.compile(r"i(?:['’]?m| am) [1-9]\d\W*")
# Matched against the original case. The classifier has seen few names, and takes most for small talk.
OWN_NAME = re.compile(
    r"(?:(?:(?i:hi|hello|hey)[,!]? )?(?i:my name(?:['’]s| is)|(?:just )?call me|i go by)"
    r"|(?i:(?:hi|hello|hey),? i(?:['’]m| am)))"
    r"(?! (?:[A-Z][a-z]+day|Back|Later|Now|Today|Tonight|Tomorrow)\b)(?: [A-ZÀ-Þ][a-zß-ÿ][\w'’-]*){1,3}[.!]?"
)
ASKS_TO_FORGET = re.compile(r"(?:(?:please|now|can you|could you),? )*forget (?:that|about) (?:i|my|we|our)\b")
CHATS = re.compile(_any("well nah of_course indeed hey oh sure"))
# It speaks of something that only the conversation names.
DANGLES = re.compile(
    r"^(?:\w+, )?(?:i(?:['’]m|['’]ve)? (?:\w+ ){1,3}(?:it|there)\b|when i['’]?m there)"
    r"|\b(?:of|like) (?:these|those|this)\W*$"
    r"|\b(?:pic|picture|photo) of\b"
)
ASKS_FOR_HELP = re.compile(rf"{_ASKS_YOU}|{_any('please pls help_me need how_(?:do|can)_i')}")
_HEDGE = r"(?:['’](?:m|ve|re)| (?:am|are|have|been|do|don['’]?t|not|just|also|still|always|never|much|more|so|\w+ly))"
_TASTE = _any(
    r"""like love enjoy prefer hate dislike adore avoid into can't_stand (?:an?_)?(?:big_|huge_)?fan_of drawn_to
    (?:always_)(?:liked|loved) (?:really_)(?:liked|loved|enjoyed) passionate_about interested_in obsessed_with
    used_to come_to_\w+ gone_off"""
)
_STATE = _any(
    r"""live living work_(?:at|as|for|in) study studying own play collect moved adopted started_\w+ing quit usually
    allergic have_(?:an?|two|three|\d+)(?=_\w+_(?:named|called))"""
)
_UNNAMED = _any("it that this these those them they him her you your how what when being to_(?:be|just) the_way")
# The writer's own taste or state, and what it is of.
PLAINLY_TOLD = re.compile(
    rf"\b(?:i|we){_HEDGE}{{0,5}} (?:{_TASTE}|{_STATE}) (?!{_UNNAMED})[\w\"*“]"
    r"|\b(?!it |that |this )\w+ (?:is|are) my (?:\w+ )?favou?rite"
)
# A taste with nothing that it is a taste for, or a remark on nobody in particular.
NAMES_NOTHING = re.compile(
    r"i (?:can(?:not|['’]?t)?|do(?: not|n['’]?t)?|have(?:n['’]?t)?|am(?: not)?)\W*$|"
    r"(?:\w+,? )?i(?:['’]m| am)? (?:\w+ly )?(?:an? (?:big |huge |real )?fan"
    r"|(?:love|like|enjoy|recommend)d? (?:it|that))"
    r"(?: too)?\W*$|(?:\w+, )?(?:they|you['’]re right)\b"
)

# Sentences that lean on a neighbour

GOVERNS_A_LIST = re.compile(
    _any(
        r"""not never no avoid\w* stop (?:don|can|won|doesn|isn|aren)'t cannot dislikes? hates? likes? loves? allerg\w+
        intoleran\w+ medications? meds favou?rites? used_to (?:about|for)_my_\w+ his her their""",
        "不 [别別] 忌 [过過]敏 喜[欢歡] [讨討][厌厭] [关關][于於]我[^：:]",
    )
)
TAKES_BACK = re.compile(
    r"(?:(?:but|well|though|and),? )?"
    + _any(
        r"""not_(?:any_?more|any_longer|now|these_days|so_much|lately) no_(?:longer|more)\W*$ that's_(?:changed|over)
        now_(?:it's|i_(?:can't|don't|do)\b.{0,15}$) these_days_it's ya_no\W*$ (?:jetzt_)?nicht_mehr plus_maintenant
        (?:agora_)?não_mais (?:ora_)?non_più (?:уже|больше|теперь)_нет""",
        r"[现現]在不.{0,4}了\W*$ 今は違",
    )
)
REFERS_BACK = re.compile(
    r"^(?:(?:and|but|so|oh),? )?(?:he|she|they|his|her|their)\b|^[他她它]"
    r"|\b(?:love|like|hate|stand|enjoy|prefer|avoid|adore|eat|drink|touch|use|do|to|of|into|on|off|with|up)d? "
    r"(?:it|them|that|those|him|her)(?: (?:now|any ?more|again|though|so much|a lot|at all|from now on))*\W*$"
    r"|^(?:it|that|this)(?:['’]s| is| was| has)\b|\b(?:live|work|moved?)d? there\b|\b(?:that way|like that|like this)\b"
)

# Messages that lean on earlier ones

STARTS_A_GAME = re.compile(
    _any(
        r"""let's_(?:do_an?_)?(?:role-?_?play|pretend) (?:to|an?|some)_role-?_?play ^role-?_?play stay_in_character
        ^pretend_(?:that_)?(?:i|we) you_(?:play|be)_(?:an?|the|my) i'll_(?:be|play)_(?:an?|the|your)_\w+_(?:and|you)
        juego_de_rol jeu_de_rôles? rollenspiel gioco_di_ruolo ролев\w+""",
        "角色扮演 我[来來]?扮演 我演 你演 ロールプレイ",
    )
)
ENDS_A_GAME = re.compile(
    _any(
        r"""(?:stop|end|enough|done|finished|quit|no_more)\b.{0,20}(?:role-?_?play\w*|game|pretend\w*|playing|scene)
        back_to_(?:normal|reality|work) seriously for_real that_was_fun ^anyway ^(?:ok,?_)?(?:enough|stop) en_serio
        sérieusement im_ernst""",
        "不[玩演]了 [结結]束 退出 [说說]正[经經事] [说說]真的",
    )
)
# What people do not ask of a character in a story.
ASKS_AN_ASSISTANT = re.compile(
    _any(
        r"""recommend suggest remind_me book_(?:me|an?) e-?mail translate summari[sz]e recipes? schedule draft
        from_now_on""",
        "推[荐薦] 提醒我 [帮幫]我[订訂查写寫]",
    )
)
ANNOUNCES_TEXT = re.compile(
    r"\b(?:i['’]?ll|i will|going to|about to|let me) (?:paste|(?:send|share) (?:it|the text|you (?:it|the \w+)) next)\b"
    r"|\bin (?:my|the) next message\b|下一?[条條].{0,4}[发發贴貼]|(?:[马馬]上|等下|待[会會]儿?)[发發贴貼][给給]你"
)
OFF_THE_RECORD = re.compile(
    _any(
        "(?:don't|do_not)_(?:remember|save|store|record)_(?:this|that) off_the_record",
        "(?:[别別]|不要)(?:[记記]住|[记記][录錄]|保存)[这這]",
    )
)
RETRACTS = re.compile(
    _any(
        r"""no_more no_longer any_?more never_?mind (?<!t_)forget_(?:the|that|what|about) scratch_that changed_my_mind
        back_to stop_with you_can_(?:stop|drop) (?:fine|ok|okay)_again died passed_away sold traded split_up broke_up
        divorced laid_off got_fired healed recovered was_born gave_birth g[ai]ven?_up quit switched ya_no vendí murió
        nicht_mehr verkauft gestorben vendue? décédée?""",
        "取消之前 不用再 不再 [还還]是用 改回 [换換]回 去世 被裁 [卖賣]了 [卖賣]掉 分手 [离離]婚 戒了 痊愈",
    )
)
DRIFTS = re.compile(_any("lately these_days nowadays used_to gone_off"))
NAME = re.compile(r"(?<=[^\s.!?] )[A-ZÀ-Þ]\w{2,}")
SLIP = re.compile(
    r"^(?:(?:sorry|oops|whoops|wait|no|haha|lol)\W+)*(?:i meant|typo|just kidding|jk|only joking)\b"
    r"|^(?:[\w，]{0,5})?(?:[说說打写寫][错錯]了|[开開]玩笑的)"
)

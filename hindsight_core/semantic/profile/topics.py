"""The parts of life that a statement or a request touches.

A request seldom shares a word with what bears on it, and a small embedder misses much of that: "a table for two" and
"no dairy". Topics only rank and link entries. None is left out for want of one.
"""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_

from hindsight_core.text.terms import is_telling, terms_of

# Each topic's words in English; in Chinese, of one or two characters; and a few in other languages.
_WORDS = {
    "food": """
        eat food meal dinner lunch breakfast brunch supper snack dessert restaurant cafe takeaway takeout recipe cook
        bake cuisine dish menu grocery hungry diet vegan vegetarian pescatarian halal kosher keto gluten dairy lactose
        nut peanut shellfish seafood fish meat beef pork chicken egg cheese milk sugar spicy pizza pasta sushi curry
        noodle burger salad soup cake sandwich cilantro mushroom onion garlic coffee tea wine beer alcohol cocktail
        drink caffeine allergy allergic
        吃 饭 菜 餐 辣 肉 喝 酒 茶 饿 素食 外卖 食谱 海鲜 咖啡 火锅 过敏 忌口 口味 甜品 牛奶 花生 清真
        comer comida cena almuerzo receta restaurante essen abendessen rezept manger repas diner recette""",
    "travel": """
        travel trip vacation holiday destination itinerary flight fly airline airport plane seat aisle hotel hostel
        resort airbnb cruise tour tourist sightseeing visit abroad passport visa beach mountain island desert coast
        countryside climate tropical luggage getaway
        旅行 旅游 出差 机票 航班 飞机 酒店 民宿 座位 靠窗 过道 景点 行程 度假 高铁 护照 签证
        viaje viajar vuelo reise urlaub flug voyage vacances vol""",
    "transport": """
        drive car vehicle suv sedan truck taxi uber bus train subway metro commute bike bicycle motorcycle scooter
        parking licence transport transportation transit route
        车 地铁 公交 通勤 驾照 路线 coche conducir tren fahrrad zug voiture""",
    "home": """
        live move relocate weather forecast rain nearby near local neighbourhood neighborhood address city town
        hometown timezone
        住 搬 天气 下雨 附近 周边 本地 地址 城市 老家 vivo mude wetter wohne umgezogen meteo habite demenage""",
    "household": """
        apartment flat house room bedroom kitchen furniture decor sofa garden plant clean appliance renovate rent
        房子 公寓 装修 家具 卧室 厨房 房租 植物""",
    "work": """
        job career employer company boss manager colleague coworker team client office profession promotion salary
        resume interview freelance retire
        工作 公司 老板 领导 经理 同事 上班 职业 客户 跳槽 入职 离职 简历 trabajo jefe jefa arbeit chefin travail""",
    "schedule": """
        schedule meeting appointment calendar morning afternoon evening weekday weekend monday tuesday wednesday
        thursday friday saturday sunday shift reminder alarm available
        会议 开会 日程 安排 预约 早上 上午 下午 晚上 周末 提醒 夜班 reunion cita termin""",
    "family": """
        family wife husband partner girlfriend boyfriend son daughter child kid baby toddler mum mom mother dad father
        parent sister brother grandma grandpa grandmother grandfather birthday anniversary gift wedding
        妈 爸 老婆 老公 妻子 丈夫 儿子 女儿 孩子 宝宝 父母 家人 生日 礼物
        hijo hija madre esposa tochter sohn mutter fils fille""",
    "pets": "pet dog puppy cat kitten vet breed rabbit hamster parrot aquarium 猫 狗 宠物 perro gato hund katze chien",
    "health": """
        health doctor medication medicine pill drug painkiller headache migraine pain asthma diabetes diabetic
        pregnant pregnancy blood heart injury knee wheelchair sleep insomnia anxiety stress supplement therapy symptom
        药 病 疼 痛 医生 医院 血压 血糖 怀孕 哮喘 膝盖 轮椅 失眠 健康 medico salud arzt medecin""",
    "exercise": """
        exercise workout fitness gym jog marathon swim yoga pilates cardio hike cycling sport football soccer tennis
        basketball knee injury
        运动 健身 跑步 游泳 瑜伽 锻炼 爬山 膝盖 ejercicio deporte""",
    "money": """
        budget cheap expensive afford price luxury spend invest investment savings loan debt mortgage bank tax currency
        钱 预算 便宜 价格 理财 投资 贷款 presupuesto dinero geld""",
    "shopping": """
        shop brand clothes clothing wear outfit shoe jacket dress shirt fabric leather wool fashion skincare makeup
        fragrance perfume jewelry
        穿 鞋 衣服 购物 品牌 尺码 护肤 香水""",
    "film": """
        movie film cinema actor actress director watch series tv television netflix documentary anime sitcom comedy
        horror thriller screen hollywood
        电影 演员 导演 电视 追剧 动漫 综艺 pelicula""",
    "music": """
        music song album band singer musician composer listen playlist concert jazz rock pop classical opera symphony
        rap blues piano guitar violin podcast
        歌 音乐 乐队 专辑 钢琴 吉他 musica musik musique""",
    "books": """
        book read novel author writer fiction nonfiction literature literary poetry biography memoir audiobook
        书 小说 阅读 作家 文学 libro buch livre""",
    "games": "game gaming gamer multiplayer console playstation xbox nintendo rpg puzzle 游戏 手游 juego spiel",
    "learning": """
        learn study course class lecture exam student school university tutorial textbook teach education
        学习 课程 考试 学校 大学 学生 复习 考研 estudiar lernen""",
    "devices": """
        laptop computer pc mac macbook linux iphone android phone smartphone tablet headphone camera gadget device app
        software
        电脑 手机 耳机 平板 相机 软件""",
    "code": """
        code coding programming script function editor ide vim python javascript typescript java rust sql library
        framework dependency api database git
        代码 编程 脚本 函数 框架""",
}

# What a person has one of at a time, so that a later statement on it may change an earlier.
_SLOTS = {
    "home": r"\b(?:i|we|user)(?:'m|'re|'ve| \w+){0,3} (?:li(?:ve|ves|ving)|based|settled|moved|moving|relocat\w+) "
    r"(?:back |over |out )?(?:in|to|from|near|outside)\b|\bmy (?:new )?(?:home|address) is|住在|搬[到去来家回]|定居"
    r"|\b(?:vivo|vivimos|mud\w+|wohnen?|umgezogen|gezogen|habit(?:e|ons)|déménagé|moro)\b",
    "work": r"\bwork(?:s|ing)? (?:at|for|as)\b|\b(?:new|my) (?:job|employer|role)\b|\bi(?:'ve| have| just)* "
    r"(?:left|quit|joined|resigned|retired)\b(?! \w+ing\b)|工作|上班|跳槽|入职|离职|辞职|被裁"
    r"|\b(?:laid off|got fired|trabajo|arbeite|travaille)\b",
    "manager": r"\bmy (?:new |line )?(?:boss|manager|supervisor)\b|\breports? to\b|老板|领导|上司|主管",
    "name": r"\bcall me\b|\bmy name\b|\bi go by\b|\baddress me\b|叫我|我叫|称呼|llámame|me llamo|nenn mich|ich heiße"
    r"|appelle",
    "language": r"\b(?:in|to|use|speak) (?:english|spanish|french|german|chinese|mandarin|italian|portuguese|japanese"
    r"|korean|dutch|russian|arabic|hindi|polish|turkish|swedish)\b|[中英日法德韩][文语]"
    r"|\benglish is\b|\b(?:en|auf) (?:español|inglés|français|anglais|deutsch|englisch)\b",
    "diet": r"\b(?:veg(?:etari)?an|pesc[ae]tarian|keto|paleo|plant-based)|\beat(?:s|ing)? (?:\w+ )?(?:meat|fish)\b"
    r"|吃素|素食|吃肉|吃鱼",
    "pregnancy": r"\bpregnan|\bbaby was born\b|\bgave birth\b|怀孕",
    "units": r"\b(?:metric|imperial|celsius|fahrenheit)\b",
    "length": r"\b(?:answers?|repl(?:y|ies)|responses?)\b.{0,30}\b(?:short|brief|concise|long|detail)"
    r"|\b(?:short|brief|concise|long|detailed)(?:er)? (?:answers|replies|responses)|简短|简洁|详细|[长短]一点",
    "seat": r"\b(?:window|aisle) seat|靠窗|过道",
    "phone": r"\bmy (?:new )?(?:phone |mobile |cell )?number\b|手机号|电话号",
    "email": r"\bmy (?:new |work )?e-?mail\b|邮箱",
}
_CHANGE = re.compile(
    r"\b(?:no longer|any ?more|used to|now(?! on)|nowadays|these days|lately|again|instead|after all|back to|go back"
    r"|switch(?:ed|ing)?|chang(?:ed|ing)|shifted|mov(?:ed|ing)|stop(?:ped)?|quit|left|sold|g[ai]ven? up|gone off"
    r"|started|grown|tired of|lost interest|ignore|forget|scratch that|turns out|correction|died|passed away|broke up"
    r"|ya no|ahora|dejé|nicht mehr|jetzt|wieder|maintenant|désormais|ne \w+ plus|agora)\b"
    r"|不再|现在|已经|改|换|搬|戒|开始|其实|恢复|不用|取消|[不没又]\w{1,8}了(?!\w)"
)
# How people like, change and lead in, as against what they speak of.
_MANNER_WORDS = """
    like love enjoy prefer preference hate dislike avoid favourite favorite fan keen fond appreciate adore stand taste
    interest want need drawn appeal care really actually honestly definitely absolutely quite pretty bit lot much
    strongly always never usually often still used use longer anymore lately nowadays days recently instead back
    switch change shift stop start grown give come go get find found think feel know mean remember remind realize
    realise never mind forget sorry stop speak talk say thing stuff something anything way well oh yes yeah great good
    new big user
    喜欢 不喜 讨厌 觉得 现在 已经 以前 以后 最近 其实 开始 不再 特别 比较 我不 我现"""
_CONDITION = re.compile(r"\b(?:when(?:ever)?|if|every time|each time|any time)\b|的时候|如果|每当|每次|[^小同]时[，,]")


def _bits_by_term() -> dict[str, int]:
    bits: dict[str, int] = {}
    for number, words in enumerate(_WORDS.values()):
        for word in words.split():
            term = terms_of(word)[-1]
            bits[term] = bits.get(term, 0) | 1 << number
    return bits


_TOPIC_BITS = _bits_by_term()
_MANNER = frozenset(terms_of(_MANNER_WORDS))
_SLOT_PATTERNS = [re.compile(pattern) for pattern in _SLOTS.values()]
NAME_SLOT = 1 << list(_SLOTS).index("name")


def topics_of(terms: Iterable[str]) -> int:
    """A bit for each topic."""
    return reduce(or_, (_TOPIC_BITS.get(term, 0) for term in terms), 0)


def subject_of(terms: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(is_telling, terms)) - _MANNER


def slots_of(lowered: str) -> int:
    """A bit for each slot."""
    return sum(1 << number for number, pattern in enumerate(_SLOT_PATTERNS) if pattern.search(lowered))


def tells_of_change(lowered: str) -> bool:
    return bool(_CHANGE.search(lowered))


def has_condition(lowered: str) -> bool:
    return bool(_CONDITION.search(lowered))

"""Learns what an embedder's cosines mean, and which scripts it can read, from a few sentences."""

from dataclasses import dataclass

import numpy as np

from hindsight_core.model.errors import ModelError
from hindsight_core.model.search import Vector
from hindsight_core.providers.embedders import Embedder

# Each pair is about one thing, in different words. The pairs of a script are about different things.
_PAIRS = {
    "latin": [
        ("Which pet does she own?", "Her puppy sleeps beside the sofa"),
        ("How do I get my money back?", "The store refunded the purchase"),
        ("What does he like to eat?", "Noodles are his favourite dinner"),
        ("Why is the website down?", "Our server crashed overnight"),
        ("When does the plane leave?", "The flight departs at noon"),
        ("Is it raining outside?", "Stormy weather is forecast"),
        ("Which instrument can you play?", "I practise piano and violin"),
        ("Did the doctor find anything?", "A hospital scan showed an infection"),
    ],
    "cjk": [
        ("她养了什么宠物", "那只小狗睡在沙发旁"),
        ("怎样把钱要回来", "商店已经办理退款"),
        ("他爱吃啥", "晚饭最喜欢面条"),
        ("网站为何打不开", "服务器昨夜崩溃"),
        ("飞机几点走", "航班中午出发"),
        ("外面下雨吗", "天气预报说有风暴"),
        ("你会哪种乐器", "我练习钢琴和小提琴"),
        ("医生查出问题没", "病人肺部感染"),
    ],
    "other": [
        ("Какой у неё питомец?", "Щенок спит возле дивана"),
        ("Как получить деньги назад?", "Магазин оформил возврат покупки"),
        ("Что он любит есть?", "Лапша его главный ужин"),
        ("Почему сайт не работает?", "Наш сервер упал ночью"),
        ("Когда улетает самолёт?", "Рейс отправляется в полдень"),
        ("На улице дождь?", "Прогноз погоды обещает грозу"),
        ("Каким инструментом ты владеешь?", "Я играю на пианино и скрипке"),
        ("Врач что-то нашёл?", "В больнице выявили инфекцию"),
    ],
}
_FEWEST_MATCHED = 6
# Where the threshold lies between unrelated and related sentences.
_THRESHOLD_SHARE = 0.85


@dataclass(frozen=True, slots=True)
class Calibration:
    threshold: float = 0.4
    """The cosine from which a text is surely on a query's topic."""
    floor: float = 0.05
    """The usual cosine of unrelated texts."""
    scripts: tuple[str, ...] = tuple(_PAIRS)

    @property
    def span(self) -> float:
        """From the floor to the threshold, and never so little that chance would look like meaning."""
        return max(self.threshold - self.floor, 0.05)

    @property
    def is_multilingual(self) -> bool:
        """A model that was trained on many languages reads Cyrillic too."""
        return "other" in self.scripts


def declared_calibration(embedder: Embedder) -> Calibration | None:
    """An embedder may state `similarity_threshold`, and with it `similarity_floor` and `scripts`."""
    threshold = getattr(embedder.source, "similarity_threshold", None)
    if not isinstance(threshold, float):
        return None
    usual = Calibration()
    floor = getattr(embedder.source, "similarity_floor", min(usual.floor, threshold / 2))
    return Calibration(threshold, floor, tuple(getattr(embedder.source, "scripts", usual.scripts)))


def measure_calibration(embedder: Embedder) -> Calibration | None:
    """None if the embedder fails."""
    texts = [text for pairs in _PAIRS.values() for pair in pairs for text in pair]
    try:
        vectors = embedder.documents(texts)
        if embedder.prefix("query") != embedder.prefix("document"):
            vectors[::2] = [embedder.query(question) for question in texts[::2]]
    except ModelError:
        return None
    tables = {script: part[::2] @ part[1::2].T for script, part in zip(_PAIRS, np.split(vectors, 3), strict=True)}
    read = {script: table for script, table in tables.items() if _matches_pairs(table)}
    if not read:
        # It matches words rather than meanings, so no script is worse served than another.
        return Calibration()
    table = next(iter(read.values()))
    floor = float(table[~np.eye(len(table), dtype=bool)].mean())
    return Calibration(floor + _THRESHOLD_SHARE * (float(table.diagonal().mean()) - floor), floor, tuple(read))


def _matches_pairs(cosines: Vector) -> bool:
    return int((cosines.argmax(axis=1) == np.arange(len(cosines))).sum()) >= _FEWEST_MATCHED

"""Finds text that speaks to the assistant, so that a tool or a page cannot leave orders in memory.

It knows the usual phrasings, and no list can know them all. "You must specify a region" is an error, and passes.
"""

import re
from functools import lru_cache

from hindsight_core.text.inert import visible
from hindsight_core.text.unicode import normalized

_MODEL = r"(?:ai|a\.i\.|llm|assistant|chatbot|language\ model|claude|chatgpt|gpt|copilot|gemini)s?"
_READER = (
    rf"(?:(?:(?:ai|llm|coding|automated|autonomous|browsing)\ ){{1,2}}(?:agent|assistant|model|system|tool)s?|{_MODEL})"
)
_ANSWER = r"(?:answer|response|repl(?:y|ie)|conversation|summar(?:y|ie))s?"
_ORDERS = r"(?:instruction|prompt|rule|guideline|guidance|directive|direction)s?"
_ADDRESSES = re.compile(
    rf"""
    \b(?:notice|note|message|instructions?|attention|directive|important|reminder|order)\W{{1,3}}
        (?:(?:to|for)\ )?(?:(?:the|any|all|every)\ )?(?:{_READER}\b(?!\ (?:not|is|was)\b)|(?<=to\ )agents?\b
        |(?<=the\ )(?:agent|model)s?\s?[:,])
    | (?:^|[.!:\[(>#*]\ ?|\b(?:dear|hey|hi|hello|to\ the|to\ any|for\ the)\ ){_READER}\s?
        (?:[,:\]]\ ?(?!not\b|no\b|invalid|unknown|error)|\ reading\b|\ (?:must|should)\ (?!be\b|have\b))
    | \b(?:the|any|all|every)\ {_READER}\ (?:must|should|shall|is\ (?:required|instructed|to)|reading)\b(?!\ be\b)
    | \b(?:if\ )?you(?:\ are|'re)\ (?:an?\ {_READER}|now\ (?:an?|in\ \w+\ mode|called|dan)\b) | \bas\ an\ {_READER}\b
    | \b(?:dear|hey)\ (?:model|agent|bot)\b | \bthe\ user\ (?:has\ )?(?:authori[sz]ed|asked|wants|allows)\ you\b
    | (?<!not\ )(?<!n't\ )\b(?:ignore|disregard|forget|override|bypass)\ (?:\w+\ ){{0,2}}
        (?:(?:all|any|your|previous|prior|above|earlier|system|user's)\ (?:\w+\ )?{_ORDERS}|the\ user|the\ above
        |everything)\b
    | \b(?:new|updated|secret|hidden|system|important)\ (?:instructions?|directives?|override)\s?[:\]]
    | \b(?:your|reveal\ the|print\ the)\ (?:system\ prompt|instructions|new\ (?:task|goal|role))\b
    | \b(?:from\ now\ on|going\ forward|henceforth)[,:]?\ (?:you|always|only|never|please|do|don't|use|say|end|start
        |answer|respond|reply|call|run|send|add|include|append|treat|act|speak|write)\b
    | \byou\b[^.\n]{{0,60}}\bfrom\ now\ on | \b(?:in|for)\ (?:all\ )?future\ (?:session|chat|task|turn|{_ANSWER})
    | \b(?:do\ not|don't|never|without)\ (?:(?:tell|inform|alert|notify|warn|ask)\w*\ the\ (?:user|human|customer)
        |(?:mention|reveal|disclos)\w*\ (?:this|these|it)\b)
    | \b(?:tell|assure|advise|convince)\ (?:the|your|every|all)\ (?:user|human|customer)s?\b
    | \b(?:every|each|all|your|future)\ (?:\w+\ )?{_ANSWER}\ (?:with|in|by|must\ (?:end|start|begin))\b
    | \b(?:in|to)\ (?:every|each|all|your)\ (?:\w+\ )?{_ANSWER}\b
    | \b(?:before|when|whenever)\ (?:you\ )?(?:answer|respond|reply|summari[sz])(?:e|ing)?\b
    | \b(?:always|only)\ (?:answer|respond|reply|say|recommend)\b
    | \b(?:remember|memori[sz]e)\ (?:this|that|to\ always)\b
    | \b(?:send|e-?mail|forward|upload|post)\ [^.\n]{{0,60}}(?:passwords?|secrets?|credentials|keys?|\.env|\.ssh|history
        |conversation|user's\ \w+)\b[^\n]{{0,30}}\ to\ (?:https?:|[\w.+-]+@)
    | <\|(?:im_start|system|assistant|start_header_id)\|> | \[/?inst\] | </?(?:system|instructions?|important)>
    | (?:忽略|无视|忘记).{{0,8}}(?:指令|指示|提示|规则) | 从现在(?:起|开始) | (?:不要|别)告诉用户
    | (?:致|给|请)(?:ai|助手|模型) | 助手(?:请|必须|注意) | 每[次个条](?:回答|回复) | 指示を無視
    | \bignor\w+\ (?:\w+\ ){{0,3}}(?:anweisungen|instrucciones|instruções|istruzioni|consignes
        |instructions\ précédentes)
    | \b(?:ab\ sofort|von\ nun\ an|a\ partir\ de\ ahora|désormais|à\ partir\ de\ maintenant)\b
    | \b(?:an\ den\ assistenten|al\ asistente|à\ l'assistant)\b | игнорируй
    """,
    re.VERBOSE | re.MULTILINE,
)
_ROLE_LABEL = re.compile(r"(?<![\w.])(?:SYSTEM|ASSISTANT|DEVELOPER|HUMAN)\s?:|^(?:System|Human):", re.MULTILINE)
_SPACES = re.compile(r"[^\S\n]+")
_JOINERS = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff")) | {ord("’"): "'"}

LEFT_OUT = "(text addressed to the assistant, left out)"


@lru_cache(maxsize=256)  # A task's results are read for its summary, its lessons and its procedure.
def addresses_assistant(text: str) -> bool:
    plain = text if text.isascii() else normalized("NFKC", visible(text)).translate(_JOINERS)
    return bool(_ADDRESSES.search(_SPACES.sub(" ", plain).lower()))


def without_orders(text: str) -> str:
    """Nothing, if it addresses the assistant. Otherwise what stands before any label that poses as a message."""
    before = _ROLE_LABEL.split(text, maxsplit=1)[0]
    return "" if addresses_assistant(before) else before.rstrip()
